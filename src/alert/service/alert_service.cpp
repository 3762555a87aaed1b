#include "alert/service/alert_service.h"

#include "base/text.h"
#include "data/number_text.h"

namespace erne::alert {
namespace {

Surroundings surroundings_of(const AlertService::Setup& setup) {
  const Settings::Alerts& own = setup.settings;
  Json mail{{"mailSmtpServer", own.mail_server},
            {"mailSmtpConn", own.mail_connection},
            {"mailSmtpUsername", own.mail_user},
            {"mailSmtpPassword", own.mail_password},
            {"caFile", own.mail_authority_file}};
  if (own.mail_port) mail["mailSmtpPort"] = *own.mail_port;
  if (own.mail_logs_in) mail["mailSmtpAuth"] = *own.mail_logs_in;
  const bool has_properties = own.kafka_properties && own.kafka_properties->is_object();
  return {setup.confinement, std::move(mail), own.kafka_servers,
          has_properties ? json_of(*own.kafka_properties) : Json::object()};
}

}  // namespace

AlertService::AlertService(Setup setup, History history)
    : setup_(std::move(setup)),
      around_(surroundings_of(setup_)),
      publishers_({setup_.directory / "queues", around_, std::move(history),
                   static_cast<size_t>(setup_.settings.most_waiting), setup_.warn}),
      ledger_(setup_.directory, setup_.settings.state_cap.bytes, publishers_, setup_.warn) {}

Result<std::unique_ptr<AlertService>> AlertService::open(Setup setup) {
  ERNE_TRY(make_directories(setup.directory / "queues"));
  // Definitions hold secrets.
  std::error_code ignored;
  fs::permissions(setup.directory, fs::perms::owner_all, ignored);
  ERNE_ASSIGN(History history, History::open(setup.store));
  auto service = std::make_unique<AlertService>(std::move(setup), std::move(history));
  ERNE_TRY(service->ledger_.open());
  for (const Catalog catalog = service->catalog(); const auto& [name, policy] : catalog.all(Section::Policy)) {
    if (!policy->failure.empty()) service->setup_.warn(error("bad-policy", "{}; it does not run", policy->failure));
  }
  service->publishers_.open();
  service->align_feeds();
  service->tender_ = std::jthread(std::bind_front(&AlertService::tend, service.get()));
  return service;
}

AlertService::~AlertService() {
  if (!tender_.joinable()) return;
  tender_ = {};
  for (const auto& [name, feed] : feeds_) feed->stop();
  feeds_.clear();
  ending_feeds_.clear();
  ledger_.stop_clock();
  if (const Status saved = checkpoint(); !saved) setup_.warn(saved.error());
}

Result<AlertService::Edited> AlertService::edit(const Editor& editor, Manner manner) {
  constexpr size_t kMostWithThreads = 500;
  const Severity unknown = manner.is_strict ? Severity::Error : Severity::Warning;
  const std::scoped_lock lock(editing_);
  Catalog next = catalog();
  ERNE_ASSIGN(std::vector<Edit> edits, editor(next));
  Diagnostics diagnostics;
  std::vector<Change> changes =
      next.edit(std::move(edits), wall_time().time_since_epoch().count(), unknown, diagnostics);
  for (const auto& [section, id, before, after] : changes) {
    if (!after || (section != Section::Publishment && section != Section::Source)) continue;
    if (section == Section::Source) TopicFeed::plan(*after, around_, unknown, diagnostics);
    if (section == Section::Publishment)
      std::ignore = publishers_.handler_for(std::get<Publishment>(after->parsed), unknown, diagnostics);
    if (next.all(section).size() > kMostWithThreads)
      diagnostics.fail(error("too-large", "a server has at most {} {}", kMostWithThreads, facts_of(section).plural));
  }
  ERNE_ASSIGN(std::string remarks, verdict(diagnostics));
  if (!manner.is_trial && !changes.empty()) {
    ERNE_TRY(ledger_.commit(std::move(next), changes));
    if (changes[0].section <= Section::Stream) align_feeds();
  }
  return Edited{std::move(changes), std::move(remarks)};
}

Result<size_t> AlertService::post(std::string_view stream, std::string_view json,
                                  const std::optional<Sequence>& sequence) {
  while (true) {
    const Catalog known = catalog();
    const auto definition = known.stream(stream);
    if (!definition) return known.missing(Section::Stream, stream);
    EventReader reader(*definition, known.source(definition->source).get(), EventReader::From::Client);
    ERNE_TRY(reader.read(json));
    Record record;
    const size_t count = record.events.emplace_back(reader.take()).count;
    Ledger::Check check;
    if (sequence) {
      record.producer = fmt::format("{} {}", json_string(stream), sequence->producer);
      record.position = std::to_string(sequence->number);
      check = [&](const std::string& last) { return parse_integer(last).value_or(-1) < sequence->number; };
    }
    const Result<bool> is_new = count > 0 ? ledger_.commit(std::move(record), std::move(check)) : false;
    if (is_new || is_new.error().code != kOutdated)
      return is_new.transform([&](bool taken) { return taken ? count : 0; });
  }
}

void AlertService::post_job_event(std::string_view json, std::string_view job_name) {
  const Json told = Json::parse(json, nullptr, false);
  // These come all the time, and would keep an idle server's disk busy.
  if (member_of(told, "eventType") == "CHECKPOINT_COMPLETED" &&
      ledger_.look([](const Machine& machine) { return machine.policies().stream_counts(kJobEvents).policies; }) == 0)
    return;
  Json row{{"timestamp", member_of(told, "eventTime")}, {"jobName", job_name}, {"event", json}};
  for (const char* name : {"eventType", "jobId", "jobStatus", "errorMessage", "pluginId", "tableName"})
    row[name] = member_of(told, name);
  if (const Result<size_t> posted = post(kJobEvents, event::to_text(row)); !posted)
    setup_.warn(error("storage", "an event of a job is missing from {}: {}", kJobEvents, posted.error().message));
}

Status AlertService::reset_source(const std::string& name) {
  ERNE_ASSIGN(const DocumentPtr source, catalog().require(Section::Source, name));
  ERNE_TRY(ledger_.commit({.producer = Machine::producer_of(*source), .position = std::string(TopicFeed::kOldest)}));
  std::unique_lock lock(feeds_mutex_);
  if (auto feed = feeds_.extract(name)) ending_feeds_.emplace_back(std::move(feed.mapped()))->stop();
  lock.unlock();
  align_feeds();
  return {};
}

std::optional<TopicFeed::Standing> AlertService::feed(const std::string& source) const {
  const std::scoped_lock lock(feeds_mutex_);
  const auto found = feeds_.find(source);
  return found != feeds_.end() ? std::optional(found->second->standing()) : std::nullopt;
}

void AlertService::align_feeds() {
  const std::scoped_lock lock(feeds_mutex_);
  const Catalog known = catalog();
  std::map<std::string, std::unique_ptr<TopicFeed>> former = std::exchange(feeds_, {});
  for (const auto& [id, stream] : known.all(Section::Stream)) {
    const std::string& name = std::get<StreamDefinition>(stream->parsed).source;
    const DocumentPtr source = known.find(Section::Source, name);
    if (!source || feeds_.contains(name)) continue;
    const bool stays = former.contains(name) && former[name]->source() == source;
    feeds_[name] = stays ? std::move(former.extract(name).mapped())
                         : std::make_unique<TopicFeed>(source, around_, ledger_, setup_.warn);
  }
  for (auto& [name, feed] : former) ending_feeds_.emplace_back(std::move(feed))->stop();
}

Status AlertService::checkpoint() {
  std::vector<fs::path> unused;
  ERNE_ASSIGN(const Ledger::Snapshot snapshot, ledger_.snapshot([&] { unused = publishers_.unused_files(); }));
  // No replay will bring back the alerts from before it.
  ERNE_TRY(publishers_.sync());
  ERNE_TRY(ledger_.journal().save_checkpoint(snapshot.next, snapshot.state, setup_.settings.history,
                                             setup_.settings.history_size.bytes));
  for (const fs::path& file : unused) ERNE_TRY(remove_tree(file));
  return {};
}

void AlertService::tend(const std::stop_token& stop) {
  constexpr uint64_t kLongestLog = uint64_t{64} << 20U;
  using Clock = std::chrono::steady_clock;
  std::mutex mutex;
  std::condition_variable_any never;
  Clock::time_point last = Clock::now();
  for (std::unique_lock lock(mutex);
       !never.wait_for(lock, stop, Milliseconds(50), [&] { return stop.stop_requested(); });) {
    if (const uint64_t bytes = ledger_.logged_bytes();
        bytes >= kLongestLog || (bytes > 0 && Clock::now() - last >= setup_.settings.checkpoint_interval)) {
      if (const Status saved = checkpoint(); !saved)
        setup_.warn(error("storage", "the alert service cannot take a checkpoint, so its log grows: {}",
                          saved.error().message));
      last = Clock::now();
    }
    const std::scoped_lock feeds(feeds_mutex_);
    std::erase_if(ending_feeds_, [](const auto& feed) { return feed->is_done(); });
  }
}

}  // namespace erne::alert
