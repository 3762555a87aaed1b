#include "policy/runtime/row.h"

#include <cstring>
#include <vector>

namespace erne::policy {

Row::Row(std::span<const Value> values, std::span<const uint8_t> used, Stamp stamp, Account& account) {
  const auto is_kept = [&](size_t index) { return used.empty() || used[index] != 0; };
  size_t bytes = sizeof(Header) + values.size_bytes();
  for (size_t index = 0; index < values.size(); ++index) {
    if (is_kept(index) && values[index].borrows()) bytes += values[index].text().size();
  }
  header_ = new (::operator new(bytes)) Header{stamp, &account, bytes, 1, static_cast<uint32_t>(values.size())};
  account.bytes += bytes;

  auto* kept = reinterpret_cast<Value*>(header_ + 1);
  char* text = reinterpret_cast<char*>(kept + values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    Value value = is_kept(index) ? values[index] : Value();
    if (value.borrows()) {
      const size_t size = value.text().size();
      std::memcpy(text, value.text().data(), size);
      value = Value::of_text({text, size});
      text += size;
    }
    new (kept + index) Value(value);
  }
}

void Row::destroy() {
  header_->account->bytes -= header_->bytes;
  ::operator delete(header_);
}

void Row::save(Serializer& out) const {
  out.integer(timestamp()).count(serial()).count(width());
  for (const Value& value : std::span(values(), width())) value.save(out);
}

Row Row::load(Deserializer& in, size_t width, Account& account) {
  const Stamp stamp{in.integer(), in.count()};
  std::vector<Value> values(in.length());
  for (Value& value : values) value = Value::load(in);
  if (values.size() < width) values.resize(width);
  return {values, {}, stamp, account};
}

}  // namespace erne::policy
