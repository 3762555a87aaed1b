#include "cluster/state.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "data/number_text.h"

namespace erne::cluster {
namespace {

constexpr std::string_view kRecordMark = "ERNEFLNK";
constexpr uint64_t kRecordVersion = 1;
constexpr size_t kLargestFile = 65536;

std::vector<fs::path> entries_of(const fs::path& directory) {
  std::vector<fs::path> entries;
  std::error_code code;
  for (fs::directory_iterator entry(directory, code); !code && entry != fs::directory_iterator(); entry.increment(code))
    entries.push_back(entry->path());
  return entries;
}

}  // namespace

Status check_engine_of_state(const fs::path& directory, Engine engine) {
  std::error_code ignored;
  const bool is_of_flink = fs::exists(directory / "flink/job", ignored);
  const bool is_of_other = std::ranges::any_of(entries_of(directory), [](const fs::path& entry) {
    return entry.filename().native().starts_with("checkpoint-");
  });
  if (engine == Engine::Flink ? !is_of_other : !is_of_flink) return {};
  return error("state-mismatch", "{} holds the state of a job that {} on Flink", directory.string(),
               is_of_flink ? "ran" : "did not run")
      .with_help("a job cannot take its state to another engine; give this one a state directory of its own");
}

std::optional<uint64_t> savepoint_number(const fs::path& savepoint) {
  // Flink's metadata begin with this mark, a version of four bytes, and the number.
  constexpr uint32_t kMark = 0x4960672D;
  std::array<char, 16> head{};
  const Result<File> file =
      File::open(savepoint.filename() == "_metadata" ? savepoint : savepoint / "_metadata", O_RDONLY);
  if (!file || file->read_at(0, head).value_or(0) != head.size() ||
      std::byteswap(load_unaligned<uint32_t>(head.data())) != kMark)
    return std::nullopt;
  return std::byteswap(load_unaligned<uint64_t>(&head[8]));
}

Result<std::optional<FlinkState::Record>> FlinkState::read() const {
  const fs::path file = record();
  if (std::error_code ignored; !fs::exists(file, ignored)) return std::nullopt;
  ERNE_ASSIGN(const std::string bytes, read_file(file, kLargestFile));
  Result<Deserializer> in = unsealed(kRecordMark, bytes);
  if (!in) return error(in.error().code, "cannot use {}: {}", file.string(), in.error().message);
  ERNE_TRY(in->expect_version(kRecordVersion, file.native()));
  Record saved{in->count(), in->owned_text(), in->owned_text()};
  ERNE_TRY(in->finish(file.native()));
  return saved;
}

Status FlinkState::write(const Record& record) const {
  ERNE_TRY(make_directories(path_));
  return replace_file(this->record(), sealed(kRecordMark, Serializer()
                                                              .count(kRecordVersion)
                                                              .count(record.job_id)
                                                              .text(record.flink_job_id)
                                                              .text(record.address)
                                                              .take()));
}

bool FlinkState::has(std::string_view mark) const {
  std::error_code ignored;
  return fs::exists(path_ / mark, ignored);
}

Result<uint64_t> FlinkState::reached() const {
  ERNE_ASSIGN(const std::string text, has("reached") ? read_file(path_ / "reached", kLargestFile) : "0");
  return static_cast<uint64_t>(parse_integer(text).value_or(INT64_MAX));
}

Status FlinkState::mark_reached(uint64_t checkpoint) const {
  ERNE_ASSIGN(const uint64_t marked, reached());
  if (checkpoint <= marked) return {};
  ERNE_TRY(make_directories(path_));
  return replace_file(path_ / "reached", std::to_string(checkpoint));
}

Status FlinkState::mark_finished() const {
  if (has_finished()) return {};
  ERNE_TRY(make_directories(path_));
  ERNE_TRY(File::open(path_ / "finished", O_WRONLY | O_CREAT));
  return sync_directory(path_);
}

Result<std::optional<fs::path>> FlinkState::latest_checkpoint() const {
  constexpr std::string_view kPrefix = "chk-";
  const std::vector<fs::path> runs = entries_of(checkpoints());
  // Numbers go on rising in a job that resumes.
  std::optional<std::pair<int64_t, fs::path>> latest;
  for (const fs::path& run : runs) {
    for (const fs::path& entry : entries_of(run)) {
      const std::string name = entry.filename();
      const std::optional<int64_t> number =
          name.starts_with(kPrefix) ? parse_integer(name.substr(kPrefix.size())) : std::nullopt;
      if (std::error_code ignored;
          number && fs::exists(entry / "_metadata", ignored) && (!latest || *number > latest->first))
        latest.emplace(*number, entry);
    }
  }
  ERNE_ASSIGN(const uint64_t least, reached());
  if (!latest || std::cmp_less(latest->first, least)) return std::nullopt;
  for (const fs::path& run : runs) {
    if (run != latest->second.parent_path()) ERNE_TRY(remove_tree(run));
  }
  return latest->second;
}

}  // namespace erne::cluster
