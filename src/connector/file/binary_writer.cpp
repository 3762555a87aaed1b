#include <climits>
#include <map>

#include "base/text.h"
#include "connector/file/file_records.h"
#include "connector/file/file_writer.h"

namespace erne::file {
namespace {

/// Nothing if it would not be a file below the root.
std::optional<storage::FileName> name_below_root(std::string_view path) {
  constexpr size_t kRoomForPart = 16;
  if (path.starts_with('/') || path.ends_with('/') || path.contains('\0') || path.size() > PATH_MAX / 2)
    return std::nullopt;
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, "/")) {
    // A backslash separates too, once the files are on another system.
    const bool climbs = std::ranges::contains(split(segment, "\\"), "..");
    if (climbs || segment == storage::kStagingName || segment.size() + kRoomForPart > NAME_MAX) return std::nullopt;
    if (!segment.empty() && segment != ".") segments.emplace_back(segment);
  }
  if (segments.empty()) return std::nullopt;
  const std::string& name = segments.back();
  const size_t dot = std::min(name.find('.', 1), name.size());
  return storage::FileName{join(std::span(segments).first(segments.size() - 1), "/"), name.substr(0, dot), std::nullopt,
                           name.substr(dot)};
}

/// Puts files together again from their pieces. Each stays open, also across checkpoints, until its last piece.
class BinaryWriter final : public Writer {
 public:
  BinaryWriter(const WritePlan& plan, const SinkContext& context)
      : plan_(plan), host_(context.host), owner_(owner_of(context).name), checkpoint_(context.checkpoint + 1) {}

  Status restore(const SinkContext& context) {
    ERNE_ASSIGN(std::vector<WriterState> states, WriterState::decode(context.states));
    stager_ = plan_.store->stager({owner_of(context), 0, 1, open_tickets(states)});
    for (WriterState& state : states) {
      for (FileRecord& record : state.open) {
        Open& file = open_[record.bucket];
        ERNE_ASSIGN(file.staged, stager_->resume(record.ticket));
        file.record = std::move(record);
      }
    }
    return {};
  }

  std::vector<RowFault> screen(const Batch& batch) override {
    const Column& paths = batch.columns[plan_.columns[1]];
    std::vector<RowFault> faults;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      if (std::ranges::any_of(plan_.columns, [&](size_t column) { return batch.columns[column].is_null(row); })) {
        faults.push_back({row, error("bad-row", "`data`, `relativePath` and `partIndex` cannot be null")});
      } else if (!name_below_root(paths.text(row))) {
        faults.push_back({row, error("bad-row", "{} is not the name of a file below {}", quote(paths.text(row)),
                                     plan_.store->root())});
      }
    }
    return faults;
  }

  Status write(const Batch& batch, Tally& /*tally*/) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      ERNE_TRY(append(std::string(batch.columns[plan_.columns[1]].text(row)),
                      batch.columns[plan_.columns[2]].scalar(row).integer(),
                      batch.columns[plan_.columns[0]].text(row)));
    }
    return {};
  }

  Result<PreparedOutput> prepare(const Barrier& barrier, Tally& /*tally*/) override {
    while (barrier.last && !open_.empty()) ERNE_TRY(finish(open_.begin()));
    WriterState state{.layout = plan_.layout};
    for (auto& [path, file] : open_) {
      ERNE_TRY(file.staged->append(std::exchange(file.unwritten, {})));
      ERNE_ASSIGN(state.open.emplace_back(file.record).ticket, file.staged->persist());
    }
    ERNE_TRY(stager_->sync());
    checkpoint_ = barrier.checkpoint + 1;
    files_begun_ = 0;
    PreparedOutput prepared{.state = state.encode()};
    if (!pending_.files.empty()) prepared.committables.push_back(std::exchange(pending_, {}).encode());
    return prepared;
  }

 private:
  struct Open {
    std::unique_ptr<storage::StagedFile> staged;
    /// While the file is open, its `bucket` is its whole path.
    FileRecord record;
    std::string unwritten;
  };

  Status append(const std::string& path, int64_t index, std::string_view bytes) {
    constexpr size_t kWriteBytes = size_t{256} << 10U;
    auto found = open_.find(path);
    const uint64_t expected = found != open_.end() ? found->second.record.rows : 0;
    if (index < 0 ? found == open_.end() : std::cmp_not_equal(index, expected)) {
      return error("bad-row", "piece {} of {} has come in place of piece {}", index, quote(path), expected)
          .with_help("all pieces of a file must reach the sink, in their order");
    }
    if (index < 0) return finish(found);
    if (found == open_.end()) {
      const int64_t now = epoch_milliseconds(host_.now());
      found = open_
                  .emplace(path, Open{.record = {.id = fmt::format("{}-{}-0-{}", owner_, checkpoint_, files_begun_++),
                                                 .bucket = path,
                                                 .earliest = now,
                                                 .latest = now,
                                                 .opened = now}})
                  .first;
      ERNE_ASSIGN(found->second.staged, stager_->begin(name_below_root(path).value_or(storage::FileName())));
    }
    Open& file = found->second;
    ++file.record.rows;
    file.record.bytes += bytes.size();
    file.unwritten += bytes;
    return file.unwritten.size() < kWriteBytes ? Status() : file.staged->append(std::exchange(file.unwritten, {}));
  }

  Status finish(std::map<std::string, Open>::iterator entry) {
    Open file = std::move(open_.extract(entry).mapped());
    ERNE_TRY(file.staged->append(file.unwritten));
    ERNE_ASSIGN(file.record.ticket, file.staged->finish());
    file.record.bucket = name_below_root(file.record.bucket).value_or(storage::FileName()).directory;
    pending_.files.push_back(std::move(file.record));
    return {};
  }

  const WritePlan& plan_;
  Host& host_;
  std::string owner_;
  uint64_t checkpoint_;
  uint64_t files_begun_ = 0;
  std::unique_ptr<storage::Stager> stager_;
  std::map<std::string, Open> open_;
  PendingOutput pending_;
};

}  // namespace

Result<std::unique_ptr<Writer>> open_binary_writer(const WritePlan& plan, const SinkContext& context) {
  auto writer = std::make_unique<BinaryWriter>(plan, context);
  ERNE_TRY(writer->restore(context));
  return writer;
}

}  // namespace erne::file
