#include "alert/service/topic_feed.h"

#include <poll.h>

#include "alert/publish/queue.h"
#include "base/text.h"
#include "config/json.h"
#include "connector/kafka/kafka.h"

namespace erne::alert {

/// Turns messages into the events of the streams that name the source.
class TopicFeed::Router {
 public:
  Router(Catalog catalog, const SourceDefinition& source) : catalog_(std::move(catalog)), source_(source) {
    for (const auto& [id, document] : catalog_.all(Section::Stream)) {
      const auto& stream = std::get<StreamDefinition>(document->parsed);
      if (stream.source == source.name) readers_.try_emplace(id, stream, &source, EventReader::From::Topic);
    }
  }

  void add(const Decoded& fetched) {
    const Batch& batch = fetched.batch;
    counts_.messages += batch.rows + fetched.rejected.size();
    for (const Rejected& bad : fetched.rejected) reject(bad.position, bad.reason);
    for (const auto& [fate, count] : fetched.tally.counts()) counts_.unrouted += count;
    for (size_t row = 0; row < batch.rows; ++row) {
      if (const Status added = add(batch.columns[0].text(row)); !added)
        reject(batch.places ? (*batch.places)(row) : source_.topic, added.error().message);
    }
  }

  std::vector<EventBlock> take() {
    std::vector<EventBlock> blocks;
    for (auto& [id, reader] : readers_) blocks.push_back(reader.take());
    std::erase_if(blocks, [](const EventBlock& block) { return block.count == 0; });
    return blocks;
  }

  [[nodiscard]] const Standing& counts() const { return counts_; }

 private:
  void reject(std::string_view place, std::string_view reason) {
    ++counts_.rejected;
    counts_.last_rejection = fmt::format("{}: {}", place, reason);
  }

  /// Nothing stands for all of them.
  [[nodiscard]] std::optional<std::string> stream_for(const config::Node& event) const {
    if (!source_.stream.empty()) return source_.stream;
    if (source_.stream_pattern.empty()) return std::nullopt;
    const std::vector<std::string_view> pieces = split(source_.stream_pattern, "%s");
    std::string name(pieces[0]);
    for (const auto& [member, piece] : std::views::zip(source_.stream_members, pieces | std::views::drop(1)))
      name.append(event.find(member) != nullptr ? event.find(member)->to_text() : "null").append(piece);
    return name;
  }

  Status add(std::string_view message) {
    const Result<config::Node> event = source_.is_plain_text
                                           ? node_of({{"value", message}, {"timestamp", wall_milliseconds()}})
                                           : config::parse_json(message);
    if (!event) return Error(event.error());
    const std::optional<std::string> name = stream_for(*event);
    const auto [first, last] = name ? readers_.equal_range(*name) : std::pair(readers_.begin(), readers_.end());
    counts_.unrouted += first == last ? 1 : 0;
    Status outcome;
    for (auto& [id, reader] : std::ranges::subrange(first, last)) {
      if (Status added = reader.add(*event); !added) outcome = std::move(added);
    }
    return outcome;
  }

  Catalog catalog_;
  const SourceDefinition& source_;
  std::map<std::string, EventReader> readers_;
  Standing counts_;
};

std::unique_ptr<Source> TopicFeed::plan(const Document& source, const Surroundings& around, Severity unknown,
                                        Diagnostics& diagnostics, bool from_oldest) {
  const auto& own = std::get<SourceDefinition>(source.parsed);
  const bool is_usual = text_of(own.properties, "bootstrap.servers").empty();
  Diagnostics found;
  Json block{{"bootstrap.servers", around.kafka_servers},
             {"topic", own.topic},
             {"consumer.group", "erne-" + own.name},
             {"kafka.config", is_usual ? around.kafka_properties : Json::object()},
             {"partition-discovery.interval-millis", 10'000}};
  bool has_own_properties = false;
  for (const auto& [name, value] : own.properties.items()) {
    if (name.starts_with("spout.")) {
      found.note(error("ignored-option", "`{}` has no effect, since it is for Storm", name));
    } else if (name == "auto.offset.reset") {
      from_oldest = from_oldest || value == "earliest";
      if (value != "earliest" && value != "latest")
        found.fail(error("bad-value", "`auto.offset.reset` is earliest or latest"));
    } else if (name == "bootstrap.servers" || name == "group.id") {
      if (!plain_text(value).empty()) block[name == "group.id" ? "consumer.group" : name] = value;
    } else {
      block["kafka.config"][name] = value;
      has_own_properties = true;
    }
  }
  // Old messages page nobody, and none is missed between the definition and the first look at the topic.
  block["start_mode"] = from_oldest ? "earliest" : "timestamp";
  if (!from_oldest) block["start_mode.timestamp"] = source.created / 1000;
  std::unique_ptr<Source> made;
  if (text_of(block, "bootstrap.servers").empty()) {
    found.warn(error("missing-option", "no broker is known, so its topic is not read")
                   .with_help("give it the property `bootstrap.servers`, or set `alerts.kafka.servers`"));
  } else {
    const Plugin plugin = kafka_source();
    const config::Node node = node_of(block);
    const std::shared_ptr<void> options = plugin.default_options();
    const Setup setup{.block = node,
                      .diagnostics = found,
                      .streaming = true,
                      .unknown_option = unknown,
                      .confinement = is_usual && !has_own_properties ? nullptr : around.confinement};
    if (bind_options(plugin.options, node, {plugin.name, {}, unknown}, options.get(), found))
      made = std::get<std::unique_ptr<Source>>(plugin.create(options.get(), setup));
  }
  for (auto [severity, detail] : found.all()) {
    detail.message = fmt::format("the data source {}: {}", quote(own.name), found.secrets.masked(detail.message));
    diagnostics.add(severity, std::move(detail));
  }
  return found.errors() == 0 ? std::move(made) : nullptr;
}

TopicFeed::TopicFeed(DocumentPtr source, const Surroundings& around, Ledger& ledger,
                     std::function<void(const Error&)> warn)
    : source_(std::move(source)),
      around_(around),
      ledger_(ledger),
      warn_(std::move(warn)),
      host_(warn_),
      standing_{.failure = "it has not connected yet"},
      thread_([this] { run(); }) {}

void TopicFeed::stop() {
  host_.request_stop();
  host_.abandon_signal().raise();
}

TopicFeed::Standing TopicFeed::standing() const {
  const std::scoped_lock lock(mutex_);
  return standing_;
}

void TopicFeed::note(const Standing& more) {
  const std::scoped_lock lock(mutex_);
  const std::string name = quote(text_of(source_->json, "name"));
  if (more.rejected > 0 && standing_.rejected == 0)
    warn_(error("rows-dropped", "the data source {} rejects messages, first at {}", name, more.last_rejection)
              .with_help("/rest/metadata/status counts them"));
  if (!more.failure.empty() && more.failure != standing_.failure)
    warn_(error("retrying", "the data source {} is not read: {}", name, more.failure));
  standing_ = {standing_.messages + more.messages,
               standing_.rejected + more.rejected,
               standing_.unrouted + more.unrouted,
               more.lag,
               more.rejected > 0 ? more.last_rejection : standing_.last_rejection,
               more.failure};
}

void TopicFeed::run() {
  constexpr Milliseconds kFirstPause{200};
  constexpr Milliseconds kLongestPause{5000};
  for (Milliseconds pause = kFirstPause; !host_.stopping();) {
    const Status ended = read();
    if (ended || ended.error().code == kOutdated || host_.stopping()) continue;
    pause = standing().failure.empty() ? kFirstPause : std::min(2 * pause, kLongestPause);
    note({.failure = ended.error().message + (ended.error().help.empty() ? "" : "; " + ended.error().help)});
    std::ignore = host_.wait(-1, 0, pause);
  }
  is_done_ = true;
}

/// It fails if someone else has moved the position: the feed from before an edit, or a reset.
Status TopicFeed::log(std::vector<EventBlock> events, std::string position) {
  if (position == position_) return {};
  ERNE_TRY(
      ledger_.commit({.events = std::move(events), .producer = Machine::producer_of(*source_), .position = position},
                     [&](const std::string& last) -> Result<bool> {
                       if (last != position_ || host_.stopping()) return error(kOutdated, "the position has moved");
                       return true;
                     }));
  position_ = std::move(position);
  return {};
}

Status TopicFeed::read() {
  constexpr size_t kMostRows = 4096;
  constexpr Milliseconds kLongestWait{500};
  position_ = ledger_.look([&](const Machine& machine) { return machine.position_of(Machine::producer_of(*source_)); });
  Diagnostics diagnostics;
  const std::unique_ptr<Source> source = plan(*source_, around_, Severity::Note, diagnostics, position_ == kOldest);
  if (!source)
    return verdict(diagnostics).and_then([](const std::string& notes) -> Status {
      return error("missing-option", "{}", notes);
    });
  const bool is_new = position_.empty() || position_ == kOldest;
  ERNE_ASSIGN(const std::unique_ptr<Reader> reader,
              source->open({.host = host_,
                            .wanted = {true},
                            .state = is_new ? std::nullopt : std::optional(position_),
                            .care = {true, true}}));
  for (Instant confirmed; !host_.stopping();) {
    Router router(ledger_.catalog(), std::get<SourceDefinition>(source_->parsed));
    Wait longest{.until = host_.now() + kLongestWait};
    bool has_fetched = false;
    for (size_t split = 0; split < reader->splits(); ++split) {
      ERNE_ASSIGN(Poll polled, reader->poll(split, kMostRows));
      if (auto* fetch = std::get_if<Fetch>(&polled)) {
        ERNE_ASSIGN(const Decoded decoded, fetch->decode());
        router.add(decoded);
        has_fetched = true;
      } else if (const auto* wait = std::get_if<Wait>(&polled)) {
        longest = {std::max(longest.descriptor, wait->descriptor),
                   std::min(*longest.until, wait->until.value_or(Instant::max())), true,
                   std::max(longest.request, wait->request)};
      }
    }
    ERNE_TRY(log(router.take(), reader->snapshot()));
    Standing more = router.counts();
    more.lag = reader->gauges()["lag"];
    note(more);
    if (longest.request == Wait::Request::Reopen) break;
    if (host_.now() - confirmed > std::chrono::seconds(1)) {
      ERNE_TRY(reader->confirm(position_));
      confirmed = host_.now();
    }
    if (!has_fetched)
      ERNE_TRY(host_.wait(longest.descriptor, POLLIN,
                          std::max(std::chrono::ceil<Milliseconds>(*longest.until - host_.now()), Milliseconds(0))));
  }
  return {};
}

}  // namespace erne::alert
