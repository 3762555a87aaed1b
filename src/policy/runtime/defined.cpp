#include "policy/runtime/defined.h"

#include "policy/runtime/window.h"

namespace erne::policy {
namespace {

class NamedWindow final : public Unit {
 public:
  NamedWindow(size_t stream, const WindowPlan& window, const Place& place, std::function<void(Chunk)> publish)
      : plan_(place.context.plan.streams[stream]),
        place_(place),
        everything_(plan_.fields.size(), 1),
        publish_(std::move(publish)),
        window_(make_window(
            {window, place_, everything_, place.context.indexes[stream], [this](Chunk chunk) { pass_on(chunk); }})) {}

  void receive(size_t /*stream*/, Chunk chunk) override { window_->add(chunk); }

  void save(Serializer& out) const override { window_->save(out); }
  void load(Deserializer& in) override { window_->load(in); }
  [[nodiscard]] bool is_blank() const override { return window_->is_blank(); }

 private:
  void pass_on(Chunk chunk) {
    Events wanted;
    std::ranges::copy_if(chunk, std::back_inserter(wanted), [&](const Event& event) {
      return event.kind == EventKind::Reset || includes(plan_.kinds, event.kind);
    });
    if (!wanted.empty()) publish_(wanted);
  }

  const StreamPlan& plan_;
  Place place_;
  Used everything_;
  std::function<void(Chunk)> publish_;
  std::unique_ptr<Window> window_;
};

/// Counts from the first moment of the clock. When the clock jumps over several ticks, only the last of them fires.
class Trigger final : public Unit {
 public:
  Trigger(size_t stream, const Place& place, std::function<void(Chunk)> publish)
      : period_(place.context.plan.streams[stream].period),
        schedule_(place.context.plan.streams[stream].schedule),
        context_(place.context),
        publish_(std::move(publish)),
        timer_(place.timer([this] { tick(); })) {
    timer_.set(next_);
  }

  void receive(size_t /*stream*/, Chunk /*chunk*/) override {}

  void save(Serializer& out) const override { out.integer(next_); }
  void load(Deserializer& in) override {
    next_ = in.integer();
    timer_.set(next_);
  }
  [[nodiscard]] bool is_blank() const override { return next_ == kUnstarted; }

 private:
  static constexpr int64_t kUnstarted = kStartOfTime + 1;

  void tick() {
    const int64_t now = context_.now();
    const bool starting = next_ == kUnstarted;
    next_ = period_     ? next_on_grid(now, starting ? now : next_, *period_)
            : schedule_ ? schedule_->after(now)
                        : kEndOfTime;
    timer_.set(next_);
    if (starting && (period_ || schedule_)) return;
    const Value time = Value::of_integer(period_ ? next_ - *period_ : schedule_ ? schedule_->at_or_before(now) : now);
    publish_({{{&time, time.integer()}}});
  }

  std::optional<int64_t> period_;
  const std::optional<syntax::Cron>& schedule_;
  Context& context_;
  std::function<void(Chunk)> publish_;
  int64_t next_ = kUnstarted;
  Timer timer_;
};

}  // namespace

size_t TableUnit::change(const ActionPlan& action, Chunk chunk, bool has_room) {
  using Form = syntax::Action::Form;
  Context& context = place_.context;
  size_t refused = 0;
  const auto insert = [&](const Event& event) {
    if (has_room) put(event.row, {event.timestamp, context.next_serial++});
    if (!has_room) ++refused;
  };
  for (const Event& event : chunk) {
    if (action.form == Form::Insert) {
      insert(event);
      continue;
    }
    const expr::Frame frame = context.frame(event);
    absl::InlinedVector<const Value*, 4> found;
    for (const Value* row : indexes_[action.search.index].find(action.search.probe, frame)) {
      frame.slots[kPartner] = row;
      if (holds(action.search.condition, frame)) found.push_back(row);
    }
    if (found.empty() && action.form == Form::UpdateOrInsert) insert(event);
    for (const Value* row : found) {
      if (action.form == Form::Delete) {
        erase(Row::stamp_of(row).serial);
        continue;
      }
      frame.slots[kPartner] = row;
      auto* values = context.arena.allocate<Value>(plan_.fields.size());
      for (size_t index = 0; index < plan_.fields.size(); ++index)
        values[index] = action.assignments[index] ? evaluate(*action.assignments[index], frame) : row[index];
      put(values, Row::stamp_of(row));
    }
  }
  return refused;
}

void TableUnit::put(const Value* values, Row::Stamp stamp) {
  const auto same_key =
      plan_.primary_key ? indexes_[*plan_.primary_key].find_like(values) : std::span<const Value* const>();
  if (!same_key.empty() && Row::stamp_of(same_key[0]).serial != stamp.serial) {
    place_.context.tally.add(
        fmt::format("had a primary key that the table {} holds already, and were left out of it", plan_.name));
    return;
  }
  erase(stamp.serial);
  store(Row({values, plan_.fields.size()}, {}, stamp, place_.account));
}

void TableUnit::store(Row row) {
  for (RowIndex& index : indexes_) index.add(row);
  rows_.emplace(row.serial(), std::move(row));
}

void TableUnit::erase(uint64_t serial) {
  const auto found = rows_.find(serial);
  if (found == rows_.end()) return;
  for (RowIndex& index : indexes_) index.remove(found->second);
  place_.context.release(std::move(found->second));
  rows_.erase(found);
}

void TableUnit::save(Serializer& out) const {
  out.count(rows_.size());
  for (const auto& [serial, row] : rows_) row.save(out);
}

void TableUnit::load(Deserializer& in) {
  for (size_t left = in.length(); left > 0; --left) {
    Row row = Row::load(in, plan_.fields.size(), place_.account);
    expect_in_state(!rows_.contains(row.serial()));
    store(std::move(row));
  }
}

std::unique_ptr<Unit> make_named_window(size_t stream, const Place& place, std::function<void(Chunk)> publish) {
  const std::optional<WindowPlan>& window = place.context.plan.streams[stream].window;
  ERNE_CHECK(window.has_value());
  return std::make_unique<NamedWindow>(stream, *window, place, std::move(publish));
}

std::unique_ptr<Unit> make_trigger(size_t stream, const Place& place, std::function<void(Chunk)> publish) {
  return std::make_unique<Trigger>(stream, place, std::move(publish));
}

}  // namespace erne::policy
