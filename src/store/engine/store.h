#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "store/query/backend.h"
#include "store/query/parse.h"

namespace erne::store {

struct StoreOptions {
  /// Milliseconds since 1970.
  std::function<int64_t()> now;
  std::chrono::milliseconds query_timeout{30'000};
  /// By service. It wins over a declaration's own.
  std::map<std::string, std::chrono::milliseconds> retention;
};

/// The rules of entities, over any back end. Any thread may call it. A change is all or nothing and is seen at once,
/// and it is durable after `sync`.
class Store {
 public:
  static Result<std::unique_ptr<Store>> open(std::unique_ptr<Backend> backend, StoreOptions options);
  Store(std::unique_ptr<Backend> backend, StoreOptions options)
      : backend_(std::move(backend)), options_(std::move(options)) {}

  /// Repeating a declaration changes nothing.
  Result<TypePtr> declare(EntityType type);
  [[nodiscard]] Result<TypePtr> find_type(std::string_view service) const;
  [[nodiscard]] std::vector<TypePtr> types() const;
  /// As it was declared, whatever the settings say.
  [[nodiscard]] std::string declaration_of(const EntityType& type) const;

  /// In their order.
  Status write(const EntityType& type, std::span<const Mutation> mutations);
  /// These give the keys of the rows that there were.
  Result<std::vector<std::string>> remove(const EntityType& type, std::span<const std::string> keys);
  Result<std::vector<std::string>> remove(const Query& query);
  Status sync() { return backend_->sync(); }
  /// Whether the back end answers.
  Status probe();
  /// Removes rows that are past their retention, and which no query sees any more, while `goes_on` holds.
  Status expire(const std::function<bool()>& goes_on);

  /// Those that exist, in this order.
  Result<std::vector<StoredRow>> get(const EntityType& type, std::span<const std::string> keys);
  /// As Backend has them, within the retention.
  Status list(const Scan& scan, const std::optional<std::string>& after, size_t wanted, Deadline& deadline,
              const Backend::Visitor& visit);
  Status sweep(const Scan& scan, Deadline& deadline, const Backend::Visitor& visit);
  Status aggregate(const Scan& scan, Deadline& deadline, Groups& groups);

  [[nodiscard]] Deadline deadline() const { return Deadline(options_.query_timeout); }
  [[nodiscard]] ParseContext parse_context() const {
    return {std::bind_front(&Store::find_type, this), options_.now()};
  }
  [[nodiscard]] uint64_t rows_written() const { return rows_written_; }
  [[nodiscard]] uint64_t rows_expired() const { return rows_expired_; }

 private:
  struct Entry {
    EntityType declared;
    TypePtr type;
    std::mutex changing;
  };

  TypePtr add(EntityType declared);
  [[nodiscard]] Entry& entry_of(const EntityType& type) const;
  [[nodiscard]] Scan retained(Scan scan) const;
  /// With the type's lock held.
  Status check_unique(const EntityType& type, size_t index, std::span<const Change> changes);
  Status remove_rows(const EntityType& type, std::span<const StoredRow> rows);

  std::unique_ptr<Backend> backend_;
  StoreOptions options_;
  std::mutex declaring_;
  mutable std::shared_mutex catalog_mutex_;
  std::map<std::string, std::unique_ptr<Entry>, std::less<>> catalog_;
  uint32_t last_number_ = 0;
  std::atomic<uint64_t> rows_written_ = 0;
  std::atomic<uint64_t> rows_expired_ = 0;
};

}  // namespace erne::store
