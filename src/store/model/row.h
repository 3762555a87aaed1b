#pragma once

#include <cstring>

#include "data/value.h"
#include "store/model/entity_type.h"

/// How entities are stored. A key is the prefix, the partition's values, the reversed time in 8 bytes, and then the
/// name and the value of each other tag, in the order of their names. Each text ends with a zero byte and holds none,
/// so two identities never share a key. The fields follow in their declared order, each behind a byte that says whether
/// it is there.
namespace erne::store {

inline constexpr size_t kLongestKey = 2000;
inline constexpr size_t kLongestFields = size_t{16} << 20U;
/// No row's time is further from 1970.
inline constexpr int64_t kFurthestTime = int64_t{1} << 62U;
inline constexpr size_t kTimeBytes = 8;

/// All text in rows has the bytes 0 and 1 escaped, in a way that keeps equality and order. It thus fits PostgreSQL too.
std::string escaped(std::string_view text);
std::string unescaped(std::string_view text);

/// Later times sort first.
void append_reversed_time(std::string& out, int64_t time);

/// Names and plain values.
using Tags = std::span<const std::pair<std::string_view, std::string_view>>;
/// `tags` are the type's own, sorted by name. The time of a type without one is left out of account.
Result<std::string> make_key(const EntityType& type, std::string_view prefix, int64_t time, Tags tags);
/// Whether it is well formed for the type. A Row takes no other.
bool is_key_of(const EntityType& type, std::string_view key);
/// As clients see a key: URL-safe Base64 without padding.
std::string key_text(std::string_view key);
Result<std::string> parse_key(std::string_view text);

/// One field after another, with text that is escaped already.
void append_field(std::string& out, FieldType type, Value value);

/// A view of one stored row.
class Row {
 public:
  explicit Row(const EntityType& type) : type_(&type), values_(type.fields.size()) {}
  Row(const EntityType& type, std::string_view key, std::string_view fields) : Row(type) { load(key, fields); }

  /// Empty `fields` are all absent.
  void load(std::string_view key, std::string_view fields) { load(key, fields, time_offset(*type_, key)); }
  void load(std::string_view key, std::string_view fields, size_t time_at) {
    key_ = key;
    fields_ = fields;
    time_at_ = time_at;
    is_decoded_ = false;
  }

  [[nodiscard]] const EntityType& type() const { return *type_; }
  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] std::string_view fields() const { return fields_; }
  [[nodiscard]] std::string_view prefix() const { return key_.data(); }
  /// The key up to the time.
  [[nodiscard]] std::string_view partition() const { return key_.substr(0, time_at_); }
  [[nodiscard]] int64_t time() const {
    uint64_t bits = 0;
    std::memcpy(&bits, key_.data() + time_at_, kTimeBytes);
    return static_cast<int64_t>(std::byteswap(bits) ^ INT64_MAX);
  }
  [[nodiscard]] Value field(size_t index) const {
    if (!is_decoded_) decode();
    return values_[index];
  }
  /// Null if it is absent.
  [[nodiscard]] Value get(const Attribute& column) const;

  template <class See>
  void for_each_tag(See see) const {
    size_t at = prefix().size() + 1;
    for (const std::string& name : type_->partition) see(std::string_view(name), next_text(at));
    for (at += kTimeBytes; at < key_.size();) {
      const std::string_view name = next_text(at);
      see(name, next_text(at));
    }
  }

  static size_t time_offset(const EntityType& type, std::string_view key);

 private:
  std::string_view next_text(size_t& at) const {
    const std::string_view text(key_.data() + at);
    at += text.size() + 1;
    return text;
  }
  void decode() const;

  const EntityType* type_;
  std::string_view key_;
  std::string_view fields_;
  size_t time_at_ = 0;
  mutable std::vector<Value> values_;
  mutable bool is_decoded_ = false;
};

struct StoredRow {
  std::string key;
  std::string fields;
};

/// Whether one row comes before another in a list: the newer one, or else that with the lower key.
bool is_listed_before(const Row& left, const Row& right);

/// Of two values of a column that are not null.
std::weak_ordering compare(FieldType type, Value left, Value right);
/// What a row is grouped under, escaped. Doubles have one too, for joins.
void append_group_text(std::string& out, FieldType type, Value value);

/// What an index files a row under: `values` are those of its columns, which may be null. No token starts another.
std::string index_token(std::span<const Attribute> columns, std::span<const Value> values);
std::vector<Attribute> index_columns(const EntityType& type, size_t index);
std::string index_token(std::span<const Attribute> columns, const Row& row);

/// One change that a writer asks for.
struct Mutation {
  /// With Merge, a field that is absent keeps its stored value.
  enum class Kind : uint8_t { Merge, Replace, Remove };
  static constexpr std::array<std::string_view, 3> kNames{"merge", "replace", "remove"};

  std::string key;
  std::string fields;
  Kind kind = Kind::Merge;
};

}  // namespace erne::store
