#include "connector/file/file_writer.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <map>

#include "base/charset.h"
#include "base/crash_point.h"
#include "base/text.h"
#include "base/unicode.h"
#include "connector/file/file_sink.h"
#include "connector/file/part_file.h"
#include "connector/file/partitioner.h"

namespace erne::file {
namespace {

/// The rows of one directory that are in no finished file.
struct Bucket {
  /// Rows gather here first, because an encoder is costly to hold and to call.
  std::vector<ColumnBuilder> waiting;
  std::vector<int64_t> waiting_times;
  std::vector<RowKind> waiting_kinds;
  size_t waiting_bytes = 0;
  /// By the wall clock.
  int64_t waiting_since = 0;
  int64_t waiting_until = 0;
  int64_t end = kEndOfTime;
  std::unique_ptr<PartFile> file;

  [[nodiscard]] size_t held_bytes() const {
    constexpr size_t kBytesPerBuilder = 512;
    return waiting.size() * kBytesPerBuilder + waiting_bytes + (file ? file->held_bytes() : 0);
  }
};
using Buckets = std::map<std::string, Bucket>;

class FileWriter final : public Writer {
 public:
  FileWriter(const WritePlan& plan, const SinkContext& context, size_t index)
      : plan_(&plan),
        host_(context.host),
        job_id_(context.job_id),
        owner_(owner_of(context).name),
        writer_id_(stable_hash(fmt::format("{} {}", owner_, index)) >> 24U),
        index_(index),
        checkpoint_(context.checkpoint + 1),
        budget_(plan.memory_budget / context.writers),
        partitioner_(std::make_unique<Partitioner>(plan)) {}

  /// The files of earlier writers are dealt out. One that cannot go on here is finished as it is.
  Status restore(const SinkContext& context) {
    ERNE_ASSIGN(std::vector<WriterState> states, WriterState::decode(context.states));
    stager_ = plan_->store->stager({owner_of(context), index_, context.writers, open_tickets(states)});
    for (size_t former = 0; former < states.size(); ++former) {
      WriterState& state = states[former];
      has_written_ = has_written_ || state.has_written;
      watermark_ = std::max(watermark_, state.watermark);
      if (former % context.writers != index_) continue;
      for (SuccessMark& mark : state.unmarked) unmarked_[mark.directory] = mark.end;
      for (FileRecord& record : state.open) {
        ERNE_ASSIGN(std::unique_ptr<storage::StagedFile> staged, stager_->resume(record.ticket));
        Bucket& bucket = buckets_[record.bucket];
        if (bucket.file) ERNE_TRY(finish_file(bucket));
        bucket.end = record.bucket_end;
        bucket.file = std::make_unique<PartFile>(*plan_, std::move(staged), std::move(record));
        if (state.layout != plan_->layout || bucket.file->is_full()) ERNE_TRY(finish_file(bucket));
      }
    }
    count_held_bytes();
    return {};
  }

  std::vector<RowFault> screen(const Batch& batch) override {
    std::vector<RowFault> faults = partitioner_->screen(batch);
    if (plan_->charset.empty()) return faults;
    Result<Transcoder> transcoder = Transcoder::to(plan_->charset);
    const Batch kept = transcoder ? columns_in_files(batch) : Batch();
    std::string text;
    std::string converted;
    for (uint32_t row = 0; row < kept.rows; ++row, text.clear(), converted.clear()) {
      Tally unused;
      plan_->row_encoder->encode(kept, row, text, unused);
      if (std::string_view rest = text; !is_ascii(text) && (!transcoder->convert(rest, converted) || !rest.empty()))
        faults.push_back(
            {row, error("bad-row", "{} lacks the character {}", plan_->charset, quote(first_character(rest)))
                      .with_help("choose another `encoding`")});
    }
    keep_first_of_each_row(faults);
    return faults;
  }

  Status write(const Batch& batch, Tally& tally) override {
    if (!writes_kinds())
      tally.add("were updates or deletes, and were written as plain rows",
                batch.kinds.size() - std::ranges::count(batch.kinds, RowKind::Insert));
    const Batch kept = columns_in_files(batch);
    const int64_t now = epoch_milliseconds(host_.now());
    const std::vector<int64_t> times = times_of(batch);
    const size_t row_bytes = kept.bytes() / batch.rows + 1 + (times.empty() ? 0 : sizeof times[0]);
    ERNE_ASSIGN(const auto shares, partitioner_->divide(batch, times, now));
    for (const Partitioner::Share& share : shares) {
      if (share.rows.empty()) continue;
      if (plan_->marks_success) note_unmarked(share, tally);
      auto& [directory, bucket] = *buckets_.try_emplace(share.directory).first;
      held_bytes_ -= bucket.held_bytes();
      bucket.end = share.end;
      bucket.waiting_until = now;
      if (bucket.waiting_bytes == 0) bucket.waiting_since = now;
      if (!partitioner_->divides()) {
        ERNE_TRY(encode(directory, bucket, kept, times, tally));
      } else {
        gather(bucket, kept, times, share.rows);
        bucket.waiting_bytes += row_bytes * share.rows.size();
        if (bucket.waiting_bytes >= kGatheredBytes) ERNE_TRY(encode_waiting(directory, bucket, tally));
      }
      held_bytes_ += bucket.held_bytes();
      if (held_bytes_ > budget_) ERNE_TRY(spill(tally));
    }
    return {};
  }

  /// A file has one set of columns.
  Status follow(const Sink& remade, const SchemaChange* /*change*/, Tally& tally) override {
    for (auto& [directory, bucket] : buckets_) {
      ERNE_TRY(encode_waiting(directory, bucket, tally));
      if (bucket.file) ERNE_TRY(finish_file(bucket));
    }
    buckets_.clear();
    count_held_bytes();
    plan_ = &dynamic_cast<const FileSink&>(remade).plan();
    partitioner_ = std::make_unique<Partitioner>(*plan_);
    return {};
  }

  Result<PreparedOutput> prepare(const Barrier& barrier, Tally& tally) override {
    const int64_t now = epoch_milliseconds(host_.now());
    if (barrier.last && plan_->file_without_rows && !has_written_ && buckets_.empty()) {
      buckets_[""].waiting_since = now;
      ERNE_TRY(begin_file("", buckets_[""]));
    }
    if (plan_->marks_success) {
      const int64_t time = plan_->time_column ? barrier.event_time : epoch_milliseconds(barrier.begun);
      watermark_ = std::max(watermark_, saturating_add(time, -plan_->most_disorder.count()));
    }
    WriterState state{.layout = plan_->layout, .watermark = watermark_};
    for (auto& [directory, bucket] : buckets_) {
      ERNE_TRY(encode_waiting(directory, bucket, tally));
      bucket.waiting.clear();
      if (bucket.file && (barrier.closing || is_due(bucket.file->record(), now))) ERNE_TRY(finish_file(bucket));
      if (!bucket.file) continue;
      ERNE_ASSIGN(state.open.emplace_back(), bucket.file->persist());
    }
    ERNE_TRY(stager_->sync());
    for (const auto& [directory, end] : unmarked_)
      (barrier.last || end <= watermark_ ? pending_.marks : state.unmarked).push_back({directory, end});
    for (const SuccessMark& mark : pending_.marks) unmarked_.erase(mark.directory);
    std::erase_if(buckets_, [](const Buckets::value_type& entry) { return !entry.second.file; });
    count_held_bytes();
    next_parts_.clear();
    stem_.clear();
    files_begun_ = 0;
    checkpoint_ = barrier.checkpoint + 1;
    state.has_written = has_written_;
    PreparedOutput prepared{.state = state.encode()};
    if (!pending_.files.empty() || !pending_.marks.empty())
      prepared.committables.push_back(std::exchange(pending_, {}).encode());
    return prepared;
  }

 private:
  static constexpr size_t kGatheredBytes = size_t{256} << 10U;

  [[nodiscard]] bool writes_kinds() const { return plan_->format >= Format::CanalJson; }

  [[nodiscard]] Batch columns_in_files(const Batch& batch) const {
    Batch kept{.table = plan_->table, .rows = batch.rows, .kinds = batch.kinds};
    for (const size_t column : plan_->columns) kept.columns.push_back(batch.columns[column]);
    return kept;
  }

  [[nodiscard]] std::vector<int64_t> times_of(const Batch& batch) const {
    if (!plan_->time_column) return {};
    const Column& column = batch.columns[*plan_->time_column];
    std::vector<int64_t> times = event_times(column);
    for (size_t row = 0; row < batch.rows && column.validity != nullptr; ++row) {
      if (column.is_null(row)) times[row] = kStartOfTime;
    }
    return times;
  }

  [[nodiscard]] bool is_due(const FileRecord& file, int64_t now) const {
    const Rolling& rolling = plan_->rolling;
    return !rolling.age || now - file.opened >= rolling.age->count() ||
           (rolling.idle && now - file.touched >= rolling.idle->count()) || file.bucket_end <= watermark_;
  }

  void note_unmarked(const Partitioner::Share& share, Tally& tally) {
    if (share.end <= watermark_)
      tally.add("were late for their time bucket, and went into it after its _SUCCESS", share.rows.size());
    unmarked_[share.directory.substr(0, share.time_directory_size)] = share.end;
  }

  void gather(Bucket& bucket, const Batch& batch, std::span<const int64_t> times, Rows rows) const {
    if (bucket.waiting.empty()) bucket.waiting = builders_for(plan_->table->fields);
    for (size_t column = 0; column < batch.columns.size(); ++column)
      bucket.waiting[column].append_rows(batch.columns[column], rows);
    for (const uint32_t row : times.empty() ? Rows() : rows) bucket.waiting_times.push_back(times[row]);
    for (const uint32_t row : writes_kinds() ? rows : Rows()) bucket.waiting_kinds.push_back(batch.kind(row));
  }

  void count_held_bytes() {
    held_bytes_ = 0;
    for (const auto& [directory, bucket] : buckets_) held_bytes_ += bucket.held_bytes();
  }

  /// Lets go of the largest buffers until half of the budget is free. A file that still holds memory then is finished
  /// early, unless there are few enough such files to keep them.
  Status spill(Tally& tally) {
    std::vector<std::pair<size_t, Buckets::value_type*>> by_size;
    for (auto& entry : buckets_) {
      if (const size_t bytes = entry.second.held_bytes(); bytes > 0) by_size.emplace_back(bytes, &entry);
    }
    std::ranges::sort(by_size, std::greater());
    size_t kept_bytes = 0;
    for (const auto& [bytes, entry] : by_size) {
      if (held_bytes_ <= budget_ / 2) break;
      auto& [directory, bucket] = *entry;
      ERNE_TRY(encode_waiting(directory, bucket, tally));
      std::vector<ColumnBuilder>().swap(bucket.waiting);
      if (bucket.file) ERNE_TRY(bucket.file->shed());
      if (bucket.file && bucket.held_bytes() > 0 && kept_bytes + bucket.held_bytes() > budget_ / 2) {
        tally.add("were in files that ended early, to stay within `max_buffer_bytes`", bucket.file->record().rows);
        ERNE_TRY(finish_file(bucket));
      }
      kept_bytes += bucket.held_bytes();
      held_bytes_ += bucket.held_bytes() - bytes;
    }
    return {};
  }

  Status encode_waiting(const std::string& directory, Bucket& bucket, Tally& tally) {
    if (std::exchange(bucket.waiting_bytes, 0) == 0) return {};
    Batch batch = finish_batch(plan_->table, bucket.waiting);
    batch.kinds = std::exchange(bucket.waiting_kinds, {});
    return encode(directory, bucket, batch, std::exchange(bucket.waiting_times, {}), tally);
  }

  Status encode(const std::string& directory, Bucket& bucket, const Batch& batch, std::span<const int64_t> times,
                Tally& tally) {
    for (size_t done = 0; done < batch.rows;) {
      if (!bucket.file) ERNE_TRY(begin_file(directory, bucket));
      ERNE_ASSIGN(done, bucket.file->write(batch, done, times, bucket.waiting_since, bucket.waiting_until, tally));
      if (bucket.file->is_full()) ERNE_TRY(finish_file(bucket));
    }
    return {};
  }

  Status begin_file(const std::string& directory, Bucket& bucket) {
    if (stem_.empty())
      stem_ = plan_->stem(fmt::format("T_{}_{:010x}_{}_{}", job_id_, writer_id_, index_, checkpoint_), host_.now());
    has_written_ = true;
    const uint64_t part = next_parts_[directory]++;
    const bool is_unique =
        plan_->name_expression.contains("${transactionId}") || plan_->name_expression.contains("${uuid}");
    ERNE_ASSIGN(std::unique_ptr<storage::StagedFile> staged,
                stager_->begin({directory, stem_, plan_->single_file && part == 0 ? std::nullopt : std::optional(part),
                                plan_->suffix, is_unique}));
    bucket.file = std::make_unique<PartFile>(
        *plan_, std::move(staged),
        FileRecord{.id = fmt::format("{}-{}-{}-{}", owner_, checkpoint_, index_, files_begun_++),
                   .bucket = directory,
                   .opened = bucket.waiting_since,
                   .bucket_end = plan_->marks_success ? bucket.end : kEndOfTime});
    crash_point("file-begun");
    return {};
  }

  Status finish_file(Bucket& bucket) {
    ERNE_ASSIGN(pending_.files.emplace_back(), std::exchange(bucket.file, nullptr)->finish());
    crash_point("file-finished");
    return {};
  }

  const WritePlan* plan_;
  Host& host_;
  uint64_t job_id_;
  std::string owner_;
  uint64_t writer_id_;
  size_t index_;
  uint64_t checkpoint_;
  size_t budget_;
  std::unique_ptr<Partitioner> partitioner_;
  std::unique_ptr<storage::Stager> stager_;
  Buckets buckets_;
  size_t held_bytes_ = 0;
  bool has_written_ = false;
  int64_t watermark_ = kStartOfTime;
  absl::btree_map<std::string, int64_t> unmarked_;
  /// Since the last checkpoint.
  std::string stem_;
  uint64_t files_begun_ = 0;
  absl::flat_hash_map<std::string, uint64_t> next_parts_;
  PendingOutput pending_;
};

}  // namespace

Result<std::unique_ptr<Writer>> open_file_writer(const WritePlan& plan, const SinkContext& context, size_t index) {
  auto writer = std::make_unique<FileWriter>(plan, context, index);
  ERNE_TRY(writer->restore(context));
  return writer;
}

}  // namespace erne::file
