#include "store/model/row.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::store {
namespace {

constexpr char kEscape = 1;

template <class T>
void append_raw(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
T take_raw(const char*& at) {
  T value{};
  std::memcpy(&value, at, sizeof value);
  at += sizeof value;
  return value;
}

bool is_stored_as_text(FieldType type) { return type == FieldType::String || type == FieldType::Json; }

void append_escaped(std::string& out, std::string_view text) {
  const auto needs_escape = [](char byte) { return byte == 0 || byte == kEscape; };
  if (std::ranges::none_of(text, needs_escape)) {
    out += text;
    return;
  }
  for (const char byte : text) {
    if (needs_escape(byte)) out += kEscape;
    out += needs_escape(byte) ? static_cast<char>(byte + 1) : byte;
  }
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string out;
  append_escaped(out, text);
  return out;
}

std::string unescaped(std::string_view text) {
  if (!text.contains(kEscape)) return std::string(text);
  std::string out;
  for (size_t at = 0; at < text.size(); ++at)
    out += text[at] == kEscape && at + 1 < text.size() ? static_cast<char>(text[++at] - 1) : text[at];
  return out;
}

void append_reversed_time(std::string& out, int64_t time) {
  append_raw(out, std::byteswap(static_cast<uint64_t>(time) ^ INT64_MAX));
}

Result<std::string> make_key(const EntityType& type, std::string_view prefix, int64_t time, Tags tags) {
  if (!type.time_series) time = 0;
  if (time > kFurthestTime || time < -kFurthestTime)
    return error("bad-value", "the timestamp {} is out of range", time);
  size_t size = prefix.size() + 1 + kTimeBytes;
  for (const auto& [name, value] : tags) size += name.size() + value.size() + 2;
  std::string key;
  key.reserve(size);
  const auto add = [&](std::string_view text) {
    append_escaped(key, text);
    key += '\0';
  };
  add(prefix);
  for (const std::string& name : type.partition) {
    const auto tag = std::ranges::find(tags, name, &Tags::value_type::first);
    if (tag == tags.end())
      return error("bad-value", "the tag `{}` is missing, which {} is partitioned by", name, type.service);
    add(tag->second);
  }
  append_reversed_time(key, time);
  for (const auto& [name, value] : tags) {
    if (std::ranges::contains(type.partition, name)) continue;
    add(name);
    add(value);
  }
  if (key.size() <= kLongestKey) return key;
  return error("too-large", "the prefix and the tags take more than {} bytes", with_commas(kLongestKey))
      .with_help("keep long text in a field");
}

bool is_key_of(const EntityType& type, std::string_view key) {
  size_t at = 0;
  for (size_t part = 0; part <= type.partition.size(); ++part) {
    at = key.find('\0', at) + 1;
    if (at == 0) return false;
  }
  if (key.size() < at + kTimeBytes) return false;
  if (!type.is_metric() && std::string_view(key.data()) != escaped(type.prefix)) return false;
  const std::string_view tags = key.substr(at + kTimeBytes);
  return tags.empty() || (tags.back() == '\0' && std::ranges::count(tags, '\0') % 2 == 0);
}

std::string key_text(std::string_view key) { return absl::WebSafeBase64Escape(key); }

Result<std::string> parse_key(std::string_view text) {
  std::string usual(text);
  for (char& byte : usual) byte = byte == '-' ? '+' : byte == '_' ? '/' : byte;
  usual.append((4 - usual.size() % 4) % 4, '=');
  std::optional<std::string> key = text.empty() ? std::nullopt : decode_base64(usual);
  if (key) return std::move(*key);
  return error("bad-value", "{} is not a rowkey", quote(text)).with_help("pass an `encodedRowkey` as it was returned");
}

void append_field(std::string& out, FieldType type, Value value) {
  out += static_cast<char>(!value.is_null());
  if (value.is_null()) return;
  if (!is_stored_as_text(type)) {
    append_raw(out, value.integer());
    return;
  }
  append_raw(out, static_cast<uint32_t>(value.text().size()));
  out += value.text();
}

size_t Row::time_offset(const EntityType& type, std::string_view key) {
  size_t at = 0;
  for (size_t part = 0; part <= type.partition.size(); ++part) at = key.find('\0', at) + 1;
  return at;
}

void Row::decode() const {
  const char* at = fields_.data();
  for (size_t index = 0; index < values_.size(); ++index) {
    if (fields_.empty() || take_raw<char>(at) == 0) {
      values_[index] = {};
    } else if (is_stored_as_text(type_->fields[index].type)) {
      const auto size = take_raw<uint32_t>(at);
      values_[index] = Value::of_text({at, size});
      at += size;
    } else {
      values_[index] = Value::of_integer(take_raw<int64_t>(at));
    }
  }
  is_decoded_ = true;
}

Value Row::get(const Attribute& column) const {
  if (column.place == Attribute::Place::Field) return field(column.index);
  if (column.place == Attribute::Place::Time) return Value::of_integer(time());
  if (column.place == Attribute::Place::Partition) {
    size_t at = 0;
    for (size_t part = 0; part <= column.index; ++part) next_text(at);
    return Value::of_text(next_text(at));
  }
  for (size_t at = time_at_ + kTimeBytes; at < key_.size();) {
    const bool is_wanted = next_text(at) == column.name;
    if (const std::string_view value = next_text(at); is_wanted) return Value::of_text(value);
  }
  return {};
}

bool is_listed_before(const Row& left, const Row& right) {
  return left.time() != right.time() ? left.time() > right.time() : left.key() < right.key();
}

std::weak_ordering compare(FieldType type, Value left, Value right) {
  if (is_stored_as_text(type)) return left.text() <=> right.text();
  return type == FieldType::Double ? std::weak_order(left.real(), right.real()) : left.integer() <=> right.integer();
}

void append_group_text(std::string& out, FieldType type, Value value) {
  if (value.is_null()) {
    out += "unassigned";
  } else if (is_stored_as_text(type)) {
    out += value.text();
  } else if (type == FieldType::Bool) {
    out += value.is_true() ? "true" : "false";
  } else if (type == FieldType::Double) {
    append_double(out, value.real() + 0.0);
  } else {
    append_integer(out, value.integer());
  }
}

std::string index_token(std::span<const Attribute> columns, std::span<const Value> values) {
  constexpr size_t kLongestToken = 256;
  std::string token;
  for (size_t index = 0; index < columns.size(); ++index) {
    // Adding zero turns -0.0 into 0.0, which it equals.
    const bool is_real = columns[index].type == FieldType::Double && !values[index].is_null();
    append_field(token, columns[index].type, is_real ? Value::of_real(values[index].real() + 0.0) : values[index]);
  }
  if (token.size() <= kLongestToken) return token;
  std::string digest(1 + SHA256_DIGEST_LENGTH, '\2');
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         reinterpret_cast<unsigned char*>(&digest[1]));
  return digest;
}

std::vector<Attribute> index_columns(const EntityType& type, size_t index) {
  std::vector<Attribute> columns;
  for (const std::string& name : type.indexes[index].columns) columns.push_back(type.attribute(name).value());
  return columns;
}

std::string index_token(std::span<const Attribute> columns, const Row& row) {
  std::vector<Value> values;
  for (const Attribute& column : columns) values.push_back(row.get(column));
  return index_token(columns, values);
}

}  // namespace erne::store
