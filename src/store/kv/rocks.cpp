#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include "store/kv/key_values.h"

namespace erne::store {
namespace {

using Space = KeyValues::Space;

Status checked(const rocksdb::Status& outcome) {
  if (outcome.ok()) return {};
  return error("storage", "the entity store failed: {}", outcome.ToString())
      .with_help(outcome.IsCorruption() ? "restore the data directory from a backup"
                                        : "check the data directory's disk");
}

/// All spaces share one column family, so that they share one write buffer.
const std::string& spaced(std::string& out, Space space, std::string_view key) {
  const Space big_endian = std::byteswap(space);
  return out.assign(reinterpret_cast<const char*>(&big_endian), sizeof space).append(key);
}

class RocksSnapshot final : public KeyValues::Snapshot {
 public:
  explicit RocksSnapshot(rocksdb::DB& db) : db_(db), moment_(&db) { options_.snapshot = moment_.snapshot(); }

  Status read(Space space, std::string_view from, std::string_view to, const Visitor& visit) override {
    // Without a bound, a step may pass over any number of deleted keys beyond the range.
    bound_ = spaced(bound_bytes_, to.empty() ? space + 1 : space, to);
    if (!iterator_) {
      rocksdb::ReadOptions bounded = options_;
      bounded.iterate_upper_bound = &bound_;
      iterator_.reset(db_.NewIterator(bounded));
    }
    rocksdb::Iterator& at = *iterator_;
    at.Seek(spaced(key_, space, from));
    while (at.Valid() && visit(at.key().ToStringView().substr(sizeof space), at.value().ToStringView())) at.Next();
    return checked(at.status());
  }

  Result<std::optional<std::string>> get(Space space, std::string_view key) override {
    std::string value;
    const rocksdb::Status found = db_.Get(options_, spaced(key_, space, key), &value);
    if (found.IsNotFound()) return std::nullopt;
    ERNE_TRY(checked(found));
    return value;
  }

 private:
  rocksdb::DB& db_;
  rocksdb::ManagedSnapshot moment_;
  rocksdb::ReadOptions options_;
  std::string key_;
  std::string bound_bytes_;
  rocksdb::Slice bound_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

class Rocks final : public KeyValues {
 public:
  explicit Rocks(std::unique_ptr<rocksdb::DB> db) : db_(std::move(db)) {}

  std::unique_ptr<Snapshot> snapshot() override { return std::make_unique<RocksSnapshot>(*db_); }

  Status write(std::span<const Write> writes) override {
    rocksdb::WriteBatch batch;
    std::string key;
    for (const Write& one : writes) {
      spaced(key, one.space, one.key);
      ERNE_TRY(checked(one.value ? batch.Put(key, *one.value) : batch.Delete(key)));
    }
    return checked(db_->Write({}, &batch));
  }

  Status sync() override { return checked(db_->SyncWAL()); }

 private:
  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace

Result<std::unique_ptr<KeyValues>> open_rocksdb(const std::filesystem::path& directory) {
  constexpr size_t kMebibyte = size_t{1} << 20U;
  rocksdb::BlockBasedTableOptions table;
  table.block_size = size_t{16} << 10U;
  table.block_cache = rocksdb::NewLRUCache(64 * kMebibyte);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  rocksdb::Options options;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kLZ4Compression;
  options.write_buffer_size = 32 * kMebibyte;
  options.max_write_buffer_number = 3;
  // A write that a crash has torn was never acknowledged. Damage before it must stop the start, and not cut the log.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  std::unique_ptr<rocksdb::DB> db;
  ERNE_TRY(checked(rocksdb::DB::Open(options, directory, &db)));
  return std::make_unique<Rocks>(std::move(db));
}

}  // namespace erne::store
