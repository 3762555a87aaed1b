#include "connector/file/file_reader.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "connector/file/file_cursor.h"

namespace erne::file {
namespace {

constexpr std::string_view kStateName = "a file source's state";

struct Split {
  storage::Listed file;
  Position position;
  bool done = false;
  uint64_t bytes_done = 0;
  std::unique_ptr<Cursor> cursor;
};

std::string save_splits(std::string_view root, std::span<const Split> splits) {
  Serializer out;
  out.count(kReaderStateVersion).count(splits.size());
  for (const Split& split : splits) {
    split.position.save(out.text(std::string_view(split.file.path).substr(root.size())).count(split.file.size));
    out.flag(split.done).count(split.bytes_done);
  }
  return out.take();
}

class FileReader final : public Reader {
 public:
  FileReader(const ReadPlan& plan, const ReaderContext& context, std::vector<Split> splits)
      : plan_(plan), wanted_(context.wanted), care_(context.care), host_(context.host), splits_(std::move(splits)) {
    for (const Split& split : splits_) share_ = {share_.done + split.bytes_done, share_.total + split.file.size};
  }

  [[nodiscard]] size_t splits() const override { return splits_.size(); }

  Result<Poll> poll(size_t index, size_t most_rows) override {
    Split& split = splits_[index];
    if (split.done) return Exhausted{};
    if (!split.cursor) ERNE_TRY(open(split));
    ERNE_ASSIGN(std::optional<Fetch> fetch, split.cursor->next(most_rows));
    split.position = split.cursor->position();
    split.done = !fetch;
    share_.done -= std::exchange(split.bytes_done,
                                 split.done ? split.file.size : std::min(split.file.size, split.cursor->bytes_done()));
    share_.done += split.bytes_done;
    if (split.done) {
      split.cursor.reset();
      std::erase(open_, &split);
      return Exhausted{};
    }
    return std::move(*fetch);
  }

  [[nodiscard]] std::string snapshot() const override { return save_splits(plan_.store->root(), splits_); }

  [[nodiscard]] std::optional<Share> progress() const override { return share_; }

 private:
  Status open(Split& split) {
    constexpr size_t kMostOpenFiles = 256;
    if (open_.size() == kMostOpenFiles) {
      open_.back()->cursor.reset();
      open_.pop_back();
    }
    // On disk, the position alone tells whether it is the same file, so one that was saved anew by an editor will do.
    if (!plan_.store->is_remote()) split.file.identity.clear();
    ERNE_ASSIGN(ByteSourcePtr bytes, plan_.store->open(split.file));
    if (!bytes) return input_changed(split.file.path);
    ERNE_ASSIGN(split.cursor, open_cursor({plan_, wanted_, care_, host_, std::move(bytes), split.position}));
    open_.push_front(&split);
    return {};
  }

  const ReadPlan& plan_;
  std::vector<bool> wanted_;
  RowCare care_;
  Host& host_;
  std::vector<Split> splits_;
  std::deque<Split*> open_;
  Share share_;
};

Result<std::vector<Split>> restore_splits(const std::string& root, std::string_view state) {
  return read_reader_state(state, kStateName, [&](Deserializer& in, bool has_seal) {
    std::vector<Split> splits(in.length());
    for (Split& split : splits)
      split = {{root + std::string(in.text()), in.count()}, Position::load(in, has_seal), in.flag(), in.count()};
    return splits;
  });
}

class FileEnumerator final : public Enumerator {
 public:
  FileEnumerator(const ReadPlan& plan, Span path) : plan_(plan), path_(std::move(path)) {}

  [[nodiscard]] Result<std::vector<std::string>> list(Host& host) const override {
    const Result<std::vector<storage::Listed>> files = plan_.list();
    if (!files) return Error(files.error()).at(path_);
    ERNE_ASSIGN(const std::unique_ptr<Reader> reader, open_file_reader(plan_, *files, {host}));
    return divide(reader->snapshot());
  }

  [[nodiscard]] Result<std::string> unite(std::span<const std::string> splits) const override {
    std::vector<Split> all;
    for (const std::string& split : splits) {
      ERNE_ASSIGN(std::vector<Split> own, restore_splits("", split));
      std::ranges::move(own, std::back_inserter(all));
    }
    return save_splits("", all);
  }

  [[nodiscard]] Result<std::vector<std::string>> divide(std::string_view snapshot) const override {
    ERNE_ASSIGN(const std::vector<Split> all, restore_splits("", snapshot));
    std::vector<std::string> splits;
    splits.reserve(all.size());
    for (const Split& split : all) splits.push_back(save_splits("", {&split, 1}));
    return splits;
  }

 private:
  const ReadPlan& plan_;
  Span path_;
};

}  // namespace

std::unique_ptr<Enumerator> make_file_enumerator(const ReadPlan& plan, Span path) {
  return std::make_unique<FileEnumerator>(plan, std::move(path));
}

Result<std::unique_ptr<Reader>> open_file_reader(const ReadPlan& plan, std::span<const storage::Listed> files,
                                                 const ReaderContext& context) {
  std::vector<Split> splits;
  if (!context.state) {
    for (const storage::Listed& file : files) splits.push_back({file});
    if (files.empty())
      context.host.warn(
          error("no-input", "{} holds no data to read", plan.store->root())
              .with_help(
                  "check the options that filter files; empty files and names that start with a dot are left out too"));
    return std::make_unique<FileReader>(plan, context, std::move(splits));
  }
  ERNE_ASSIGN(splits, restore_splits(plan.store->root(), *context.state));
  absl::flat_hash_map<std::string, const storage::Listed*> unknown;
  for (const storage::Listed& file : files) unknown[file.path] = &file;
  for (Split& split : splits) {
    const auto listed = unknown.extract(split.file.path);
    if (listed && !split.done) split.file = *listed.mapped();
    if (listed || split.done) continue;
    if (context.is_partial) {
      return error("input-changed", "{} was there when the job began, and this worker does not find it",
                   split.file.path)
          .with_help("put it back; every machine of a cluster must see the same files at a path that is not in S3");
    }
    if (split.position.offset > 0) {
      return error("input-changed", "{} was read in part, and is now gone or filtered out", split.file.path)
          .with_help("put it back; cut it short after the last good row to leave out the rest");
    }
    context.host.warn(
        error("input-changed", "{} is now gone or filtered out, and none of it will be read", split.file.path));
    split.done = true;
  }
  const auto is_new = [&](const storage::Listed& file) { return unknown.contains(file.path); };
  if (const auto first = std::ranges::find_if(files, is_new); first != files.end() && !context.is_partial) {
    context.host.warn(error("new-input", "{} appeared after the job began, and will not be read; the first is {}",
                            counted(std::ranges::count_if(files, is_new), "file"), first->path)
                          .with_help("read new files with a new job, or one with discovery_mode = continuous"));
  }
  return std::make_unique<FileReader>(plan, context, std::move(splits));
}

Result<std::vector<std::string>> describe_file_reader(std::string_view state) {
  ERNE_ASSIGN(const std::vector<Split> splits, restore_splits("", state));
  std::vector<std::string> lines{fmt::format("{} of {} read to the end",
                                             with_commas(std::ranges::count(splits, true, &Split::done)),
                                             counted(splits.size(), "file"))};
  for (const Split& split : splits) {
    if (split.done || split.position.offset == 0) continue;
    lines.push_back(fmt::format("{}: {} of {} read", split.file.path.empty() ? "." : split.file.path,
                                with_commas(split.bytes_done), counted(split.file.size, "byte")));
  }
  return lines;
}

}  // namespace erne::file
