#include <algorithm>

#include "policy/runtime/window.h"

namespace erne::policy {
namespace {

/// Rows leave in the order in which they came.
class QueueWindow : public Window {
 public:
  using Window::Window;

  void save(Serializer& out) const final {
    out.count(ends_.size());
    // Steps are small, and events wait while a snapshot is made.
    for (uint64_t before = 0; const uint64_t end : ends_.items()) out.count(end - std::exchange(before, end));
    save_rows(rows_.items(), out);
  }
  void load(Deserializer& in) override {
    for (uint64_t count = in.length(), end = 0; count > 0; --count)
      ends_.push_back(static_cast<int64_t>(end += in.count()));
    for (Row& row : load_rows(in, true)) rows_.push_back(std::move(row));
    expect_in_state(rows_.size() == (plan().holds_rows ? ends_.size() : 0));
  }
  [[nodiscard]] bool is_blank() const final { return ends_.empty(); }

  std::vector<size_t> narrow(const Keeps& keeps) override {
    Fifo<int64_t> ends = std::exchange(ends_, {});
    Fifo<Row> rows = std::exchange(rows_, {});
    std::vector<size_t> kept;
    for (size_t position = 0; position < ends.size(); ++position) {
      if (keeps(position, plan().holds_rows ? rows[position].values() : nullptr)) {
        kept.push_back(position);
      } else if (plan().holds_rows) {
        hide(rows[position]);
      }
    }
    std::ranges::stable_sort(kept, {}, [&](size_t position) { return ends[position]; });
    for (const size_t position : kept) {
      ends_.push_back(ends[position]);
      if (plan().holds_rows) rows_.push_back(std::move(rows[position]));
    }
    return kept;
  }

 protected:
  [[nodiscard]] size_t size() const { return ends_.size(); }
  [[nodiscard]] int64_t first_end() const { return ends_.empty() ? kEndOfTime : ends_.front(); }
  [[nodiscard]] bool is_due(int64_t time) const { return first_end() <= time && first_end() != kEndOfTime; }

  /// Its duration counts from `start`.
  void enqueue(const Event& event, int64_t start) {
    ends_.push_back(plan().duration ? saturating_add(start, *plan().duration) : kEndOfTime);
    if (!plan().holds_rows) return;
    rows_.push_back(hold(event));
    show(rows_.back());
  }
  /// Emits the oldest row.
  void dequeue(EventKind kind, int64_t timestamp) {
    ends_.pop_front();
    if (plan().holds_rows) hide(rows_.front());
    push({plan().holds_rows ? context().release(rows_.pop_front()) : nullptr, timestamp, kind});
  }

 private:
  Fifo<int64_t> ends_;
  Fifo<Row> rows_;
};

/// `length`, `time` and `timeLength`.
class SlidingWindow final : public QueueWindow {
 public:
  using QueueWindow::QueueWindow;

  void add(Chunk chunk) override {
    for (const Event& event : chunk) {
      expire_due();
      if (size() > 0 && plan().length == size()) dequeue(EventKind::Expired, now());
      enqueue(event, event.timestamp);
      push(event);
      if (plan().length != 0) continue;
      dequeue(EventKind::Expired, now());
      reset();
    }
    finish();
  }
  void load(Deserializer& in) override {
    QueueWindow::load(in);
    finish();
  }
  std::vector<size_t> narrow(const Keeps& keeps) override {
    std::vector<size_t> kept = QueueWindow::narrow(keeps);
    finish();
    return kept;
  }

 private:
  void expire_due() {
    while (is_due(now())) dequeue(EventKind::Expired, now());
  }
  /// Where nobody sees rows expire, the timer only frees memory, and may be coarse.
  void finish() {
    const bool exact = plan().holds_rows || first_end() == kEndOfTime;
    timer_.set(exact ? first_end() : next_on_grid(first_end(), 0, plan().duration.value_or(0) / 4 + 1));
    flush();
  }

  Timer timer_ = place().timer([this] {
    expire_due();
    finish();
  });
};

class ExternalTimeWindow final : public QueueWindow {
 public:
  using QueueWindow::QueueWindow;

  void add(Chunk chunk) override {
    for (const Event& event : chunk) {
      const std::optional<int64_t> time = external_time(event);
      if (!time) continue;
      while (is_due(*time)) dequeue(EventKind::Expired, *time);
      enqueue(event, *time);
      push(event);
    }
    flush();
  }
};

class DelayWindow final : public QueueWindow {
 public:
  using QueueWindow::QueueWindow;

  void add(Chunk chunk) override {
    for (const Event& event : chunk) enqueue(event, event.timestamp);
    release_due();
  }
  void load(Deserializer& in) override {
    QueueWindow::load(in);
    release_due();
  }

 private:
  void release_due() {
    while (is_due(now())) dequeue(EventKind::Current, now());
    unreleased_.set(size());
    timer_.set(first_end());
    flush();
  }

  Charge unreleased_{context().unreleased, 0};
  Timer timer_ = place().timer([this] { release_due(); });
};

}  // namespace

std::unique_ptr<Window> make_sliding_window(WindowSetup setup) {
  if (setup.plan.form == WindowPlan::Form::External) return std::make_unique<ExternalTimeWindow>(std::move(setup));
  if (setup.plan.form == WindowPlan::Form::Delay) return std::make_unique<DelayWindow>(std::move(setup));
  return std::make_unique<SlidingWindow>(std::move(setup));
}

}  // namespace erne::policy
