#include "store/engine/store.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <deque>
#include <ranges>

#include "base/text.h"
#include "config/json.h"
#include "data/event_time.h"

namespace erne::store {
namespace {

constexpr size_t kMostTypes = 10'000;
constexpr size_t kMostRemoved = 1'000'000;
constexpr size_t kMostHeldBytes = size_t{256} << 20U;

bool has_all_fields(const Row& row) {
  return std::ranges::none_of(std::views::iota(0UZ, row.type().fields.size()),
                              [&](size_t index) { return row.field(index).is_null(); });
}

Result<std::string> merged(const Row& older, const Row& newer) {
  std::string fields;
  for (size_t index = 0; index < older.type().fields.size(); ++index)
    append_field(fields, older.type().fields[index].type, (newer.field(index).is_null() ? older : newer).field(index));
  if (fields.size() > kLongestFields)
    return error("too-large", "with those that are stored, the fields take more than 16 MiB");
  return fields;
}

/// Removing a row needs its fields only for the sake of indexes.
StoredRow to_remove(const Row& row) {
  return {std::string(row.key()), std::string(row.type().indexes.empty() ? "" : row.fields())};
}

std::vector<std::string> keys_of(std::span<const StoredRow> rows) {
  std::vector<std::string> keys;
  for (const StoredRow& row : rows) keys.push_back(row.key);
  return keys;
}

}  // namespace

Result<std::unique_ptr<Store>> Store::open(std::unique_ptr<Backend> backend, StoreOptions options) {
  ERNE_ASSIGN(const auto stored, backend->declarations());
  auto store = std::make_unique<Store>(std::move(backend), std::move(options));
  for (const auto& [number, json] : stored) {
    Result<EntityType> type = config::parse_json(json).and_then(EntityType::from_json);
    if (!type) return error("storage", "the stored declaration {} cannot be read: {}", number, type.error().message);
    type->number = number;
    store->add(std::move(*type));
  }
  for (const EntityType& type : built_in_types()) {
    if (!store->find_type(type.service)) ERNE_TRY(store->declare(type));
  }
  return store;
}

TypePtr Store::add(EntityType declared) {
  auto type = std::make_shared<EntityType>(declared);
  if (type->time_series && options_.retention.contains(type->service))
    type->retention = options_.retention.at(type->service);
  const std::unique_lock lock(catalog_mutex_);
  last_number_ = std::max(last_number_, type->number);
  catalog_[type->service] = std::make_unique<Entry>(std::move(declared), type);
  return type;
}

Result<TypePtr> Store::declare(EntityType type) {
  // Only this changes the catalog, so it may read it without the other lock.
  const std::scoped_lock lock(declaring_);
  if (const auto known = catalog_.find(type.service); known != catalog_.end()) {
    if (known->second->declared.declares_same_as(type) || known->second->type->declares_same_as(type))
      return known->second->type;
    return error(kConflict, "{} is declared differently already", type.service)
        .with_help("give the new type another name");
  }
  for (const auto& [service, entry] : catalog_) {
    const EntityType& other = *entry->type;
    if (other.table == type.table && other.family == type.family && (other.prefix == type.prefix || other.is_metric()))
      return error(kConflict, "{} has this table, column family and prefix already", service)
          .with_help("choose another table or prefix");
  }
  if (catalog_.size() >= kMostTypes) return error("too-large", "a store has at most {} types", with_commas(kMostTypes));
  type.number = last_number_ + 1;
  ERNE_TRY(backend_->declare(type));
  return add(std::move(type));
}

Result<TypePtr> Store::find_type(std::string_view service) const {
  const std::shared_lock lock(catalog_mutex_);
  if (const auto found = catalog_.find(service); found != catalog_.end()) return found->second->type;
  const auto names = std::views::keys(catalog_);
  return error(kNotFound, "there is no service {}", quote(service))
      .with_help("GET /rest/entity-types lists them, and a POST there declares one")
      .with_help(did_you_mean(service, std::vector(names.begin(), names.end())));
}

std::vector<TypePtr> Store::types() const {
  const std::shared_lock lock(catalog_mutex_);
  std::vector<TypePtr> all;
  for (const auto& [service, entry] : catalog_) all.push_back(entry->type);
  return all;
}

Store::Entry& Store::entry_of(const EntityType& type) const {
  const std::shared_lock lock(catalog_mutex_);
  return *catalog_.at(type.service);
}

std::string Store::declaration_of(const EntityType& type) const { return entry_of(type).declared.to_json(); }

Status Store::write(const EntityType& type, std::span<const Mutation> mutations) {
  if (mutations.empty()) return {};
  const int64_t horizon = type.horizon(options_.now());
  Row row(type);
  bool needs_stored = !type.indexes.empty();
  std::vector<const Mutation*> sorted;
  sorted.reserve(mutations.size());
  for (const Mutation& mutation : mutations) {
    row.load(mutation.key, mutation.fields);
    if (row.time() < horizon && mutation.kind != Mutation::Kind::Remove)
      return error("expired", "an entity of {} is older than the retention of {}", time_text(row.time()), type.service);
    needs_stored = needs_stored || (mutation.kind == Mutation::Kind::Merge && !has_all_fields(row));
    sorted.push_back(&mutation);
  }
  std::ranges::stable_sort(sorted, {}, &Mutation::key);
  std::vector<std::string_view> keys;
  for (const Mutation* mutation : sorted) {
    if (keys.empty() || keys.back() != mutation->key) keys.push_back(mutation->key);
  }

  const std::scoped_lock lock(entry_of(type).changing);
  ERNE_ASSIGN(const auto stored,
              needs_stored ? backend_->get(type, keys) : std::vector<std::optional<std::string>>(keys.size()));
  std::vector<Change> changes;
  changes.reserve(keys.size());
  std::deque<std::string> merges;
  for (const Mutation* mutation : sorted) {
    if (changes.empty() || changes.back().key != mutation->key)
      changes.push_back({mutation->key, stored[changes.size()], stored[changes.size()]});
    Change& change = changes.back();
    if (mutation->kind == Mutation::Kind::Merge && change.after) {
      row.load(change.key, mutation->fields);
      ERNE_ASSIGN(std::string both, merged(Row(type, change.key, *change.after), row));
      // A row that is merged many times keeps only its latest form.
      if (!merges.empty() && change.after->data() == merges.back().data()) merges.pop_back();
      change.after = merges.emplace_back(std::move(both));
    } else {
      change.after =
          mutation->kind == Mutation::Kind::Remove ? std::nullopt : std::optional<std::string_view>(mutation->fields);
    }
  }
  for (size_t index = 0; index < type.indexes.size(); ++index) {
    if (type.indexes[index].unique) ERNE_TRY(check_unique(type, index, changes));
  }
  ERNE_TRY(backend_->apply(type, changes));
  rows_written_ += mutations.size();
  return {};
}

Status Store::check_unique(const EntityType& type, size_t index, std::span<const Change> changes) {
  const std::vector<Attribute> columns = index_columns(type, index);
  const auto taken = [&](const std::string_view key) -> Status {
    return error(kConflict, "the unique index {} has these values of {} already, for the row {}",
                 quote(type.indexes[index].name), join(type.indexes[index].columns), key_text(key));
  };
  std::vector<std::pair<std::string, std::string_view>> claims;
  absl::flat_hash_map<std::pair<std::string, std::string_view>, std::string_view> claimants;
  Row row(type);
  for (const Change& change : changes) {
    if (!change.after) continue;
    row.load(change.key, *change.after);
    if (std::ranges::any_of(columns, [&](const Attribute& column) { return row.get(column).is_null(); })) continue;
    const auto [claimant, is_first] =
        claimants.emplace(claims.emplace_back(index_token(columns, row), row.partition()), change.key);
    if (!is_first) return taken(claimant->second);
  }
  ERNE_ASSIGN(const auto holders, backend_->filed_under(type, index, claims));
  const int64_t horizon = type.horizon(options_.now());
  for (const std::string& holder : std::views::join(holders)) {
    row.load(holder, "");
    // A holder that is being changed has made its claim above, or has given it up.
    if (row.time() >= horizon && !std::ranges::binary_search(changes, std::string_view(holder), {}, &Change::key))
      return taken(holder);
  }
  return {};
}

Status Store::remove_rows(const EntityType& type, std::span<const StoredRow> rows) {
  std::vector<Change> changes;
  for (const StoredRow& row : rows) changes.push_back({row.key, row.fields, std::nullopt});
  std::ranges::sort(changes, {}, &Change::key);
  return changes.empty() ? Status() : backend_->apply(type, changes);
}

Result<std::vector<std::string>> Store::remove(const EntityType& type, std::span<const std::string> keys) {
  absl::flat_hash_set<std::string_view> seen;
  std::vector<std::string> distinct;
  std::ranges::copy_if(keys, std::back_inserter(distinct),
                       [&](const std::string& key) { return seen.insert(key).second; });
  const std::scoped_lock lock(entry_of(type).changing);
  ERNE_ASSIGN(const std::vector<StoredRow> rows, get(type, distinct));
  ERNE_TRY(remove_rows(type, rows));
  return keys_of(rows);
}

Result<std::vector<std::string>> Store::remove(const Query& query) {
  const auto& page = std::get<ListQuery>(query.shape);
  const std::scoped_lock lock(entry_of(*query.scan.type).changing);
  Deadline limit = deadline();
  std::vector<StoredRow> rows;
  size_t bytes = 0;
  const auto is_too_much = [&] { return rows.size() > kMostRemoved || bytes > kMostHeldBytes; };
  ERNE_TRY(list(query.scan, page.after, page.page_size, limit, [&](const Row& row) {
    const StoredRow& kept = rows.emplace_back(to_remove(row));
    bytes += kept.key.size() + kept.fields.size();
    return rows.size() < page.page_size && !is_too_much();
  }));
  if (is_too_much())
    return error("too-large", "one request deletes at most {} rows, or 256 MiB", with_commas(kMostRemoved))
        .with_help("give a `pageSize`, and repeat it until nothing is left");
  ERNE_TRY(remove_rows(*query.scan.type, rows));
  return keys_of(rows);
}

Status Store::probe() {
  ERNE_ASSIGN(const TypePtr type, find_type(kMetricService));
  ERNE_TRY(backend_->get(*type, {{"none"}}));
  return {};
}

Status Store::expire(const std::function<bool()>& goes_on) {
  constexpr size_t kRowsAtOnce = 10'000;
  for (const TypePtr& type : types()) {
    for (bool has_more = type->retention.has_value(); has_more && goes_on();) {
      Deadline none;
      std::vector<StoredRow> rows;
      size_t bytes = 0;
      has_more = false;
      // No write reaches an expired row, so the lock is not needed for reading them.
      ERNE_TRY(backend_->sweep({.type = type, .end = type->horizon(options_.now()) - 1000}, none, [&](const Row& row) {
        bytes += rows.emplace_back(to_remove(row)).fields.size();
        has_more = rows.size() == kRowsAtOnce || bytes > kLongestFields;
        return !has_more;
      }));
      const std::scoped_lock lock(entry_of(*type).changing);
      ERNE_TRY(remove_rows(*type, rows));
      rows_expired_ += rows.size();
    }
  }
  return {};
}

Result<std::vector<StoredRow>> Store::get(const EntityType& type, std::span<const std::string> keys) {
  constexpr size_t kKeysAtOnce = 256;
  const int64_t horizon = type.horizon(options_.now());
  std::vector<std::string_view> wanted;
  std::ranges::copy_if(keys, std::back_inserter(wanted), [&](const std::string& key) {
    return is_key_of(type, key) && Row(type, key, "").time() >= horizon;
  });
  std::vector<StoredRow> rows;
  size_t bytes = 0;
  for (const auto some : std::views::chunk(std::span(wanted), kKeysAtOnce)) {
    ERNE_ASSIGN(auto found, backend_->get(type, some));
    for (size_t index = 0; index < found.size(); ++index) {
      if (found[index]) bytes += rows.emplace_back(std::string(some[index]), std::move(*found[index])).fields.size();
    }
    if (bytes > kMostHeldBytes)
      return error("too-large", "these rows take more than 256 MiB").with_help("name fewer at once");
  }
  return rows;
}

Scan Store::retained(Scan scan) const {
  scan.start = std::clamp(std::max(scan.start, scan.type->horizon(options_.now())), -kFurthestTime, kFurthestTime + 1);
  scan.end = std::clamp(scan.end, -kFurthestTime, kFurthestTime + 1);
  return scan;
}

Status Store::list(const Scan& scan, const std::optional<std::string>& after, size_t wanted, Deadline& deadline,
                   const Backend::Visitor& visit) {
  ERNE_TRY(backend_->list(retained(scan), after, wanted, deadline, visit));
  return deadline.status();
}

Status Store::sweep(const Scan& scan, Deadline& deadline, const Backend::Visitor& visit) {
  ERNE_TRY(backend_->sweep(retained(scan), deadline, visit));
  return deadline.status();
}

Status Store::aggregate(const Scan& scan, Deadline& deadline, Groups& groups) {
  ERNE_TRY(backend_->aggregate(retained(scan), deadline, groups));
  ERNE_TRY(groups.status());
  return deadline.status();
}

}  // namespace erne::store
