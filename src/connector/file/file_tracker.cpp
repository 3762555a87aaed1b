#include "connector/file/file_tracker.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace erne::file {
namespace {

using storage::Listed;

/// `app.log` for `app.log.1`, `app.log-20310506`, `app.1.log` and `app-2031-05-06.0.log`.
std::string log_name(const std::string& path) {
  static const RE2 kRotation(R"(([^/])(?:\.\d+|[._-]\d{4}-?\d\d-?\d\d[\d._T-]*?)(\.[A-Za-z]+)?$)");
  std::string name = path;
  RE2::Replace(&name, kRotation, R"(\1\2)");
  return name;
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// A name alone does not tell, since a live log may have its date in it.
bool is_rotation(const std::string& path, const std::set<std::string>& logs) {
  const std::string log = log_name(path);
  return log != path && logs.contains(log);
}

}  // namespace

Result<std::vector<Listed>> FileTracker::list() {
  const storage::Store& store = *plan_.store;
  // One log has no name for a moment while it is rotated. A directory that is gone must not look like an empty one.
  has_seen_directory_ =
      has_seen_directory_ || !watching_.follows || store.root().ends_with('/') || store.exists().value_or(true);
  return has_seen_directory_ ? store.list() : storage::list_namesakes(store.root());
}

bool FileTracker::is_wanted(const Listed& file) const {
  static const RE2 kPacked(R"(\.(gz|zst|bz2|xz|zip)$)");
  if (watching_.follows && RE2::PartialMatch(file.path, kPacked)) return false;
  if (!has_seen_directory_ && file.path != plan_.store->root() && log_name(file.path) != plan_.store->root())
    return false;
  return plan_.filter.accepts(*plan_.store, file.path, file.modified) ||
         (watching_.follows && plan_.filter.accepts(*plan_.store, log_name(file.path), file.modified));
}

Status FileTracker::start() {
  ERNE_ASSIGN(const std::vector<Listed> files, list());
  const storage::Store& store = *plan_.store;
  const bool is_directory = has_seen_directory_;
  std::set<std::string> logs;
  for (const Listed& file : watching_.follows ? files : std::span<const Listed>()) logs.insert(file.path);
  if (std::error_code ignored; !is_directory && !std::filesystem::exists(store.root(), ignored))
    host_.warn(error("no-input", "there is no {} yet, so the job waits for it", store.root()));
  for (const Listed& file : files) {
    if (!is_wanted(file)) continue;
    Tracked& tracked =
        files_[file.identity] = {.file = file, .is_rotated = is_rotation(file.path, logs), .changed = host_.now()};
    // Earlier rotations of a log were not asked for. Later ones hold what the log held.
    const bool is_named =
        plan_.filter.accepts(store, file.path, file.modified) && (is_directory || file.path == store.root());
    if (watching_.skips_existing || !is_named) ERNE_TRY(skip(tracked));
  }
  return {};
}

/// Goes to the end of the last whole row.
Status FileTracker::skip(Tracked& tracked) const {
  constexpr uint64_t kLongestLook = uint64_t{1} << 20U;
  tracked.is_drained = true;
  if (plan_.store->is_remote() || is_columnar(plan_.format)) return {};
  ERNE_ASSIGN(const ByteSourcePtr bytes, plan_.store->open(tracked.file));
  if (!bytes) return {};
  std::string last(std::min({bytes->size(), tracked.file.size, kLongestLook}), '\0');
  const uint64_t first = std::min(bytes->size(), tracked.file.size) - last.size();
  ERNE_TRY(bytes->read_at(first, last));
  const std::string& ending = plan_.decoding.row_delimiter;
  const size_t found = ending.empty() ? last.find_last_of("\r\n") : last.rfind(ending);
  ERNE_ASSIGN(
      tracked.position,
      position_at(*bytes, first + (found == std::string::npos ? 0 : found + std::max<size_t>(ending.size(), 1))));
  return {};
}

Result<bool> FileTracker::has_begun_again(const Tracked& tracked, const Listed& file) const {
  if (tracked.position.offset == 0) return false;
  if (tracked.position.is_sealed) return file.size != tracked.file.size;
  if (file.size < tracked.position.offset) return true;
  ERNE_ASSIGN(const ByteSourcePtr bytes, plan_.store->open(file));
  if (!bytes) return false;
  return position_at(*bytes, tracked.position.offset).transform([&](Position there) {
    return there != tracked.position;
  });
}

/// Nothing unless the file is a copy of the original. It may lack the rows that were read
/// last.
Result<std::optional<Position>> FileTracker::position_in_copy(const Tracked& original, const Listed& file) const {
  const Position& position = original.position;
  if (position.offset == 0 || position.is_sealed || file.path == original.file.path) return std::nullopt;
  ERNE_ASSIGN(const ByteSourcePtr bytes, plan_.store->open(file));
  if (!bytes) return std::nullopt;
  ERNE_ASSIGN(const Position there, position_at(*bytes, std::min(position.offset, file.size)));
  return there == position || (there.offset < position.offset && there.head == position.head) ? std::optional(there)
                                                                                              : std::nullopt;
}

Status FileTracker::admit(const Listed& file, const std::set<std::string>& logs, std::vector<Tracked>& replaced) {
  Tracked fresh{.file = file, .is_rotated = is_rotation(file.path, logs), .changed = host_.now()};
  for (auto original = replaced.begin(); watching_.follows && original != replaced.end(); ++original) {
    ERNE_ASSIGN(const std::optional<Position> position, position_in_copy(*original, file));
    if (!position) continue;
    std::tie(fresh.position, fresh.is_rotated) = std::pair(*position, true);
    replaced.erase(original);
    files_[file.identity] = std::move(fresh);
    return {};
  }
  if (!is_wanted(file)) return {};
  const std::string log = log_name(file.path);
  for (auto original = files_.begin(); fresh.is_rotated && original != files_.end(); ++original) {
    if (original->second.file.path != log) continue;
    ERNE_ASSIGN(const std::optional<Position> position, position_in_copy(original->second, file));
    // While the log itself is whole, it is the one to read, and what may be its unfinished copy waits.
    const bool is_new = host_.now() - Instant(Instant::duration(file.modified)) < std::chrono::seconds(1);
    if (!original->second.missing_since && (position || (file.size < kHeadBytes && is_new))) return {};
    if (!position) continue;
    fresh.position = *position;
    files_.erase(original);
    break;
  }
  files_[file.identity] = std::move(fresh);
  return {};
}

/// A log that is not listed has been emptied, or has gone where only its descriptor reaches it.
Status FileTracker::look_after_missing(std::vector<Tracked>& replaced) {
  for (auto entry = files_.begin(); entry != files_.end();) {
    Tracked& tracked = entry->second;
    const ByteSourcePtr bytes = tracked.missing_since && tracked.held ? tracked.held->grown() : nullptr;
    ERNE_ASSIGN(const Position there, bytes ? position_at(*bytes, tracked.position.offset) : tracked.position);
    if (tracked.position.offset > 0 && there != tracked.position) {
      replaced.push_back(std::move(files_.extract(entry++).mapped()));
      continue;
    }
    ++entry;
    if (!bytes || (bytes->size() == tracked.file.size && tracked.is_rotated)) continue;
    tracked.file.size = bytes->size();
    tracked.file.modified = host_.now().time_since_epoch().count();
    std::tie(tracked.is_drained, tracked.is_rotated, tracked.changed, tracked.missing_since) =
        std::tuple(false, true, host_.now(), host_.now());
  }
  return {};
}

Result<ByteSourcePtr> FileTracker::open(Tracked& tracked) {
  constexpr size_t kMostHeld = 128;
  if (tracked.held) return tracked.held->grown();
  ERNE_ASSIGN(ByteSourcePtr bytes, plan_.store->open(tracked.file));
  if (bytes && watching_.follows && held_ < kMostHeld) {
    tracked.held = bytes;
    ++held_;
  }
  return bytes;
}

Status FileTracker::scan() {
  const Instant now = host_.now();
  ERNE_ASSIGN(const std::vector<Listed> files, list());
  std::set<std::string> logs;
  for (auto& [identity, tracked] : files_) {
    tracked.missing_since = tracked.missing_since.value_or(now);
    if (watching_.follows) logs.insert(tracked.file.path);
  }
  std::vector<const Listed*> fresh;
  std::vector<Tracked> replaced;
  for (const Listed& file : files) {
    const auto known = files_.find(file.identity);
    if (watching_.follows) logs.insert(file.path);
    if (known == files_.end()) {
      fresh.push_back(&file);
      continue;
    }
    Tracked& tracked = known->second;
    // Two links to one file are one file.
    if (!std::exchange(tracked.missing_since, std::nullopt)) continue;
    const bool has_changed = file.size != tracked.file.size || file.modified != tracked.file.modified;
    ERNE_ASSIGN(const bool is_another, has_changed || !tracked.is_drained ? has_begun_again(tracked, file) : false);
    if (is_another) {
      replaced.push_back(std::move(files_.extract(known).mapped()));
      fresh.push_back(&file);
      continue;
    }
    if (has_changed) std::tie(tracked.is_drained, tracked.changed) = std::pair(false, now);
    if (watching_.follows && file_name(file.path) != file_name(tracked.file.path))
      std::tie(tracked.is_drained, tracked.is_rotated) = std::pair(false, true);
    tracked.file = file;
  }
  ERNE_TRY(look_after_missing(replaced));
  for (const Listed* file : fresh) ERNE_TRY(admit(*file, logs, replaced));
  for (const Tracked& tracked : replaced)
    warn_of_unread(tracked, "was cut short or written anew, and is read from its start", watching_.follows);
  forget_missing();
  return {};
}

void FileTracker::forget_missing() {
  // A listing can miss a file that is being renamed, which must not be taken for a new one next time.
  constexpr std::chrono::minutes kRemembered{1};
  const Instant now = host_.now();
  held_ = 0;
  for (auto& [identity, tracked] : files_) {
    if (tracked.missing_since && watching_.follows && !tracked.held && !tracked.is_rotated) {
      warn_of_unread(tracked, "has been removed, emptied or compressed", true);
      tracked.is_rotated = tracked.is_drained = true;
      tracked.file.size = tracked.position.offset;
    }
    // An open file keeps its space on the disk.
    if (tracked.is_drained && now - tracked.changed >= kRemembered && (tracked.is_rotated || tracked.missing_since))
      tracked.held.reset();
    held_ += tracked.held ? 1 : 0;
  }
  std::erase_if(files_, [&](const auto& entry) {
    const Tracked& tracked = entry.second;
    const bool is_gone = tracked.missing_since && now - *tracked.missing_since >= kRemembered && !tracked.held;
    if (is_gone) warn_of_unread(tracked, "is gone", false);
    return is_gone;
  });
}

void FileTracker::warn_of_unread(const Tracked& tracked, std::string_view fate, bool may_have_grown) const {
  const bool counts_bytes = !is_columnar(plan_.format) && !tracked.position.is_sealed && !plan_.store->is_remote();
  const uint64_t bytes = tracked.file.size - std::min(tracked.file.size, tracked.position.offset);
  const bool was_read = counts_bytes ? bytes == 0 : tracked.is_drained;
  if (was_read && !may_have_grown) return;
  const std::string unread = was_read
                                 ? fmt::format("whatever it had past byte {}", with_commas(tracked.position.offset))
                             : counts_bytes ? counted(bytes, "byte") + " of it"
                                            : "some of its rows";
  host_.warn(
      error("input-lost", "{} {}; {} had not been read", tracked.file.path, fate, unread)
          .with_help("keep files for longer; rotate logs by renaming them, and compress them only one rotation later"));
}

std::vector<Tracked*> FileTracker::unread() {
  std::vector<Tracked*> all;
  for (auto& [identity, tracked] : files_) {
    if (!tracked.is_drained && (!tracked.missing_since || tracked.held)) all.push_back(&tracked);
  }
  // A copy is as new as the log that it was made from, and holds what came before.
  std::ranges::sort(all, {}, [](const Tracked* tracked) {
    return std::tuple(!tracked->is_rotated, tracked->position.offset == 0, tracked->file.modified,
                      std::string_view(tracked->file.path));
  });
  return all;
}

void FileTracker::save(Serializer& out) const {
  out.count(has_seen_directory_ ? 1 : 0).count(files_.size());
  for (const auto& [identity, tracked] : files_) {
    out.text(tracked.file.path).count(tracked.file.size).integer(tracked.file.modified).text(identity);
    tracked.position.save(out);
    out.count(tracked.is_drained ? 1 : 0).count(tracked.is_rotated ? 1 : 0);
  }
}

FileTracker::Saved FileTracker::read_saved(Deserializer& in, bool has_seal) {
  Saved saved{in.flag()};
  for (size_t left = in.length(); left > 0; --left) {
    const Tracked tracked{{std::string(in.text()), in.count(), in.integer(), std::string(in.text())},
                          Position::load(in, has_seal),
                          in.count() != 0,
                          in.count() != 0};
    saved.files[tracked.file.identity] = tracked;
  }
  return saved;
}

void FileTracker::load(Saved saved) {
  has_seen_directory_ = saved.has_seen_directory;
  files_ = std::move(saved.files);
  for (auto& [identity, tracked] : files_) tracked.changed = host_.now();
}

}  // namespace erne::file
