#include "alert/service/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/crash_point.h"
#include "data/number_text.h"

/// A log is frames, each written and flushed as one: a mark, a size, a checksum, the version, and then records.
namespace erne::alert {
namespace {

constexpr uint64_t kLogVersion = 1;
constexpr std::string_view kFrameMark =
    "\xFF"
    "ErL";
constexpr std::string_view kCheckpointMark = "ErneAlerts";
constexpr size_t kFrameHead = kFrameMark.size() + sizeof(uint32_t) + sizeof(uint64_t);

std::optional<std::string_view> frame_at(std::string_view bytes) {
  if (bytes.size() < kFrameHead || !bytes.starts_with(kFrameMark)) return std::nullopt;
  const std::string_view body = bytes.substr(kFrameHead, load_unaligned<uint32_t>(bytes.data() + kFrameMark.size()));
  return stable_hash(body) == load_unaligned<uint64_t>(bytes.data() + kFrameHead - sizeof(uint64_t))
             ? std::optional(body)
             : std::nullopt;
}

Error damage(const fs::path& file, std::string_view what) {
  return error("damaged-state", "{} {}", file.string(), what).with_help("restore the data directory from a backup");
}

/// Returns the length of its whole frames. Only the last can be torn, so a whole one behind a bad one means damage.
Result<size_t> read_log(const fs::path& file, const Journal::Visitor& visit) {
  ERNE_ASSIGN(const std::string content, read_file(file, SIZE_MAX / 2));
  std::string_view rest = content;
  while (const std::optional<std::string_view> body = frame_at(rest)) {
    Deserializer in(*body);
    ERNE_TRY(in.expect_version(kLogVersion, file.native()));
    for (size_t left = in.length(); left > 0; --left) ERNE_TRY(visit(Record::load(in)));
    ERNE_TRY(in.finish(file.native()));
    rest.remove_prefix(kFrameHead + body->size());
  }
  for (size_t at = rest.find(kFrameMark, 1); at != std::string_view::npos; at = rest.find(kFrameMark, at + 1)) {
    if (frame_at(rest.substr(at)))
      return damage(file, fmt::format("is damaged from byte {} on", content.size() - rest.size()));
  }
  return content.size() - rest.size();
}

/// A checkpoint may remove the file at any moment.
Status read_unless_expired(const fs::path& file, const Journal::Visitor& visit) {
  const Result<size_t> read = read_log(file, visit);
  if (std::error_code ignored; !read && (read.error().code != "io" || fs::exists(file, ignored)))
    return Error(read.error());
  return {};
}

int64_t written_at(const fs::path& file) {
  std::error_code gone;
  const auto time = fs::last_write_time(file, gone);
  return gone ? 0 : std::chrono::ceil<Milliseconds>(std::chrono::file_clock::to_sys(time)).time_since_epoch().count();
}

}  // namespace

Result<std::map<uint64_t, fs::path>> Journal::files(std::string_view prefix) const {
  std::map<uint64_t, fs::path> found;
  std::error_code code;
  for (fs::directory_iterator entry(directory_, code); !code && entry != fs::directory_iterator();
       entry.increment(code)) {
    const std::string name = entry->path().filename();
    if (const auto number = name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())) : std::nullopt)
      found[*number] = entry->path();
  }
  if (code) return file_error("list", directory_, code);
  return found;
}

Result<std::optional<std::string>> Journal::read_checkpoint() const {
  ERNE_ASSIGN(const auto checkpoints, files("checkpoint-"));
  ERNE_ASSIGN(const auto logs, files("log-"));
  if (checkpoints.empty() && !logs.empty()) return damage(directory_, "has logs, and no checkpoint");
  if (checkpoints.empty()) return std::nullopt;
  const fs::path& newest = checkpoints.rbegin()->second;
  ERNE_ASSIGN(const std::string bytes, read_file(newest, SIZE_MAX / 2));
  const Result<Deserializer> body = unsealed(kCheckpointMark, bytes);
  if (!body) return damage(newest, "is damaged");
  return std::string(body->rest());
}

Status Journal::replay(uint64_t first, const Visitor& visit) const {
  ERNE_ASSIGN(const auto logs, files("log-"));
  uint64_t next = first;
  for (const auto& [number, file] : std::ranges::subrange(logs.lower_bound(first), logs.end())) {
    if (number != next) return damage(file, fmt::format("does not follow the record {}", next - 1));
    ERNE_ASSIGN(const size_t whole, read_log(file, [&](Record record) {
                  return record.number == next++ ? visit(std::move(record)) : damage(file, "lacks a record");
                }));
    std::error_code code;
    if (number == logs.rbegin()->first && fs::file_size(file, code) > whole) fs::resize_file(file, whole, code);
    if (code) return file_error("repair", file, code);
    // What was read may still be only in memory, and its alerts are about to be sent.
    ERNE_TRY(File::open(file, O_RDONLY).and_then(&File::sync));
  }
  return {};
}

Status Journal::begin_log(uint64_t first) {
  if (broken_) return Error(*broken_);
  const fs::path path = directory_ / fmt::format("log-{}", first);
  ERNE_ASSIGN(log_, File::open(path, O_WRONLY | O_CREAT | O_APPEND));
  size_ = 0;
  Status listed = sync_directory(directory_);
  if (!listed) broken_ = listed.error();
  return listed;
}

Status Journal::append(std::span<const Record* const> records) {
  if (broken_) return Error(*broken_).with_help("check the disk, and start the server again");
  Serializer out;
  out.count(kLogVersion).count(records.size());
  for (const Record* record : records) record->save(out);
  const std::string body = out.take();
  Buffer frame(kFrameMark);
  frame.push(static_cast<uint32_t>(body.size()));
  frame.push(stable_hash(body));
  frame.append(body);
  if (Status written = log_->write(frame.view()); !written) {
    if (::ftruncate(log_->descriptor(), static_cast<off_t>(size_)) != 0) broken_ = written.error();
    return written;
  }
  if (Status flushed = log_->sync(); !flushed) {
    broken_ = flushed.error();
    return flushed;
  }
  size_ += frame.size();
  crash_point("alert-logged");
  return {};
}

Status Journal::save_checkpoint(uint64_t next, std::string_view state, Milliseconds history,
                                uint64_t most_bytes) const {
  crash_point("alert-checkpoint-begun");
  ERNE_TRY(replace_file(directory_ / fmt::format("checkpoint-{}", next), sealed(kCheckpointMark, state)));
  crash_point("alert-checkpoint-saved");
  ERNE_ASSIGN(const auto checkpoints, files("checkpoint-"));
  for (const auto& [number, file] : std::ranges::subrange(checkpoints.begin(), checkpoints.lower_bound(next)))
    ERNE_TRY(remove_tree(file));
  ERNE_ASSIGN(const auto logs, files("log-"));
  const int64_t horizon = epoch_milliseconds(wall_time() - history);
  uint64_t bytes = 0;
  for (const auto& [number, file] : std::ranges::subrange(logs.begin(), logs.lower_bound(next)) | std::views::reverse) {
    std::error_code gone;
    bytes += fs::file_size(file, gone);
    if (bytes > most_bytes || written_at(file) <= horizon) ERNE_TRY(remove_tree(file));
  }
  return {};
}

Status Journal::read_since(int64_t time, const Visitor& visit) const {
  constexpr int64_t kSlack = 60'000;
  ERNE_ASSIGN(const auto logs, files("log-"));
  for (const auto& [number, file] : logs) {
    if (written_at(file) + kSlack < time) continue;
    ERNE_TRY(read_unless_expired(file, visit));
  }
  return {};
}

Result<std::optional<int64_t>> Journal::kept_from(int64_t time) const {
  ERNE_ASSIGN(const auto logs, files("log-"));
  // Most servers are older than that, and so need not read a file of up to 64 MiB.
  if (!logs.empty() && written_at(logs.begin()->second) < time) return time;
  std::optional<int64_t> first;
  for (auto log = logs.begin(); log != logs.end() && !first; ++log) {
    ERNE_TRY(read_unless_expired(log->second, [&](const Record& record) {
      first = first.value_or(std::max(record.time, time));
      return Status();
    }));
  }
  return first;
}

}  // namespace erne::alert
