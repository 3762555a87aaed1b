#include <algorithm>
#include <deque>

#include "base/text.h"
#include "connector/file/file_reader.h"
#include "connector/file/file_tracker.h"

namespace erne::file {
namespace {

constexpr std::string_view kWatchingName = "a watching source's state";

/// Reads what one scan found, file by file, and then scans again.
class WatchingReader final : public Reader {
 public:
  WatchingReader(const ReadPlan& plan, const Watching& watching, const ReaderContext& context)
      : plan_(plan),
        watching_(watching),
        host_(context.host),
        wanted_(context.wanted),
        care_(context.care),
        tracker_(plan, watching, context.host) {}

  Status open(const std::optional<std::string>& state) {
    if (!state) return tracker_.start();
    ERNE_ASSIGN(FileTracker::Saved saved, read_reader_state(*state, kWatchingName, FileTracker::read_saved));
    tracker_.load(std::move(saved));
    return {};
  }

  Result<Poll> poll(size_t /*split*/, size_t most_rows) override {
    if (queue_.empty() && host_.now() >= next_scan_) {
      ERNE_TRY(tracker_.scan());
      next_scan_ = host_.now() + watching_.interval;
      std::ranges::copy_if(tracker_.unread(), std::back_inserter(queue_),
                           [&](const Tracked* tracked) { return is_ready(*tracked); });
    }
    for (; !queue_.empty(); queue_.pop_front()) {
      Result<std::optional<Fetch>> fetch = read(*queue_.front(), most_rows);
      if (!fetch && fetch.error().code != "input-changed") return std::move(fetch.error());
      if (fetch && *fetch) return std::move(**fetch);
      cursor_.reset();
      if (fetch) continue;
      // It has been rotated or replaced since the scan. Only another scan can tell what comes next.
      queue_.clear();
      break;
    }
    return Wait{.until = next_scan_};
  }

  [[nodiscard]] std::string snapshot() const override {
    Serializer out;
    tracker_.save(out.count(kReaderStateVersion));
    return out.take();
  }

 private:
  [[nodiscard]] Instant::duration stillness(const Tracked& tracked) const {
    return host_.now() - std::min(tracked.changed, Instant(Instant::duration(tracked.file.modified)));
  }
  /// Whether nobody seems to be writing it any more.
  [[nodiscard]] bool has_settled(const Tracked& tracked) const {
    return plan_.store->is_remote() || stillness(tracked) >= std::max(watching_.interval, Milliseconds(1000));
  }

  bool is_ready(const Tracked& tracked) {
    constexpr int kScansToWarn = 30;
    if (watching_.follows) return true;
    if (tracked.file.identity != restless_ && !has_settled(tracked) && restless_scans_ == 0)
      restless_ = tracked.file.identity;
    if (tracked.file.identity != restless_) return has_settled(tracked);
    restless_scans_ = has_settled(tracked) ? 0 : restless_scans_ + 1;
    if (restless_scans_ == kScansToWarn * std::max<int64_t>(Milliseconds(1000) / watching_.interval, 1)) {
      host_.warn(error("input-growing", "{} keeps changing, and is read only once it has stopped", tracked.file.path)
                     .with_help("for a log, set follow = true"));
    }
    return has_settled(tracked);
  }

  Result<std::optional<Fetch>> read(Tracked& tracked, size_t most_rows) {
    if (!cursor_) {
      ERNE_ASSIGN(ByteSourcePtr bytes, tracker_.open(tracked));
      if (!bytes) return input_changed(tracked.file.path);
      if (!watching_.follows && bytes->size() != tracked.file.size) return std::nullopt;
      const bool has_ended = tracked.is_rotated && has_settled(tracked) && bytes->size() == tracked.file.size;
      may_grow_ = watching_.follows && !has_ended;
      ERNE_TRY(warn_of_cut_row(tracked, *bytes));
      Result<std::unique_ptr<Cursor>> opened =
          open_cursor({plan_, wanted_, care_, host_, std::move(bytes), tracked.position, may_grow_});
      if (!opened && (is_columnar(plan_.format) || tracked.position.is_sealed) && !plan_.store->is_remote()) {
        if (opened.error().code == "input-changed") tracked.position = {};
        // Such a file cannot be opened until its writer has ended it.
        if (opened.error().code == "io" && stillness(tracked) < std::chrono::minutes(1)) return std::nullopt;
      }
      ERNE_ASSIGN(cursor_, std::move(opened));
    }
    ERNE_ASSIGN(std::optional<Fetch> fetch, cursor_->next(most_rows));
    tracked.position = cursor_->position();
    tracked.is_drained = !fetch && (!may_grow_ || !tracked.is_rotated || tracked.position.offset >= tracked.file.size);
    return fetch;
  }

  /// Its first row has a hole before it, or a last row without an ending was taken for whole.
  Status warn_of_cut_row(const Tracked& tracked, const ByteSource& bytes) {
    const uint64_t offset = tracked.position.offset;
    if (std::string start(4, ' ');
        watching_.follows && offset == 0 && bytes.read_at(0, start) && start == std::string(4, '\0')) {
      host_.warn(error("row-cut", "{} begins with null bytes, which become part of its first row", tracked.file.path)
                     .with_help("it was truncated under a writer that does not append; rotate it by renaming"));
    }
    if (tracked.position.is_sealed || !plan_.decoding.row_delimiter.empty() || offset <= kByteOrderMark.size() ||
        offset >= bytes.size())
      return {};
    std::string around(2, '\0');
    ERNE_TRY(bytes.read_at(offset - 1, around));
    if (around.find_first_of("\r\n") == std::string::npos) {
      host_.warn(
          error("row-cut", "{} has grown after it seemed finished, so the row at byte {} was read as two",
                tracked.file.path, offset)
              .with_help("write files under a name that starts with a dot and then rename them, or set follow = true"));
    }
    return {};
  }

  const ReadPlan& plan_;
  const Watching& watching_;
  Host& host_;
  std::vector<bool> wanted_;
  RowCare care_;
  FileTracker tracker_;
  Instant next_scan_;
  std::deque<Tracked*> queue_;
  std::unique_ptr<Cursor> cursor_;
  bool may_grow_ = false;
  /// One file that has not settled, and for how many scans.
  std::string restless_;
  int64_t restless_scans_ = 0;
};

}  // namespace

Result<std::unique_ptr<Reader>> open_watching_reader(const ReadPlan& plan, const ReaderContext& context) {
  ERNE_CHECK(plan.watching.has_value());
  auto reader = std::make_unique<WatchingReader>(plan, *plan.watching, context);
  ERNE_TRY(reader->open(context.state));
  return reader;
}

Result<std::vector<std::string>> describe_watching_reader(std::string_view state) {
  ERNE_ASSIGN(const FileTracker::Saved saved, read_reader_state(state, kWatchingName, FileTracker::read_saved));
  std::vector<std::string> lines{"it watches " + counted(saved.files.size(), "file")};
  for (const auto& [identity, tracked] : saved.files) {
    lines.push_back(fmt::format("{}: at {}{}", tracked.file.path, with_commas(tracked.position.offset),
                                tracked.is_drained ? ", its end" : ""));
  }
  return lines;
}

}  // namespace erne::file
