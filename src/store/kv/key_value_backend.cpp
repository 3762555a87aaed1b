#include <deque>

#include "data/number_text.h"
#include "store/kv/ranges.h"

namespace erne::store {
namespace {

/// It holds each declaration under its type's number, in decimal.
constexpr KeyValues::Space kCatalog = 0;

class KeyValueBackend final : public Backend {
 public:
  explicit KeyValueBackend(std::unique_ptr<KeyValues> key_values) : key_values_(std::move(key_values)) {}

  Result<std::vector<std::pair<uint32_t, std::string>>> declarations() override {
    std::vector<std::pair<uint32_t, std::string>> all;
    ERNE_TRY(key_values_->snapshot()->read(kCatalog, "", "", [&](std::string_view number, std::string_view json) {
      all.emplace_back(parse_integer(number).value_or(0), json);
      return true;
    }));
    return all;
  }

  Status declare(const EntityType& type) override {
    ERNE_TRY(key_values_->write({{{kCatalog, std::to_string(type.number), type.to_json()}}}));
    return sync();
  }

  Result<std::vector<std::optional<std::string>>> get(const EntityType& type,
                                                      std::span<const std::string_view> keys) override {
    const auto snapshot = key_values_->snapshot();
    std::vector<std::optional<std::string>> rows;
    for (const std::string_view key : keys) {
      ERNE_ASSIGN(rows.emplace_back(), snapshot->get(row_space(type), key));
    }
    return rows;
  }

  Result<std::vector<std::vector<std::string>>> filed_under(
      const EntityType& type, size_t index, std::span<const std::pair<std::string, std::string_view>> tokens) override {
    const auto snapshot = key_values_->snapshot();
    std::vector<std::vector<std::string>> all;
    for (const auto& [token, partition] : tokens) {
      std::vector<std::string>& keys = all.emplace_back();
      const std::string start = token + std::string(partition);
      ERNE_TRY(
          snapshot->read(index_space(type, index), start, successor(start), [&](std::string_view entry, auto /*none*/) {
            keys.emplace_back(entry.substr(token.size()));
            return true;
          }));
    }
    return all;
  }

  Status apply(const EntityType& type, std::span<const Change> changes) override {
    std::vector<KeyValues::Write> writes;
    writes.reserve(changes.size() * (1 + type.indexes.size()));
    for (const Change& change : changes) writes.push_back({row_space(type), change.key, change.after});
    std::deque<std::string> entries;
    Row row(type);
    for (size_t index = 0; index < type.indexes.size(); ++index) {
      const std::vector<Attribute> columns = index_columns(type, index);
      for (const Change& change : changes) {
        const auto entry = [&](std::string_view fields) {
          row.load(change.key, fields);
          return index_token(columns, row).append(change.key);
        };
        const std::optional<std::string> before = change.before.transform(entry);
        const std::optional<std::string> after = change.after.transform(entry);
        if (before == after) continue;
        if (before) writes.push_back({index_space(type, index), entries.emplace_back(*before), std::nullopt});
        if (after) writes.push_back({index_space(type, index), entries.emplace_back(*after), ""});
      }
    }
    return key_values_->write(writes);
  }

  Status sync() override { return key_values_->sync(); }

  Status list(const Scan& scan, const std::optional<std::string>& after, size_t /*wanted*/, Deadline& deadline,
              const Visitor& visit) override {
    return RangeReader(*key_values_->snapshot(), scan, deadline, visit).list(after);
  }

  Status sweep(const Scan& scan, Deadline& deadline, const Visitor& visit) override {
    return RangeReader(*key_values_->snapshot(), scan, deadline, visit).sweep();
  }

 private:
  std::unique_ptr<KeyValues> key_values_;
};

}  // namespace

std::unique_ptr<Backend> key_value_backend(std::unique_ptr<KeyValues> key_values) {
  return std::make_unique<KeyValueBackend>(std::move(key_values));
}

}  // namespace erne::store
