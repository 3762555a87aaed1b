#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/error.h"

namespace erne::json {

/// JSON as people write it into a column: keys and strings may have single quotes, or none. It borrows from its text.
class Document {
 public:
  enum class Form : uint8_t { Null, Boolean, Number, String, Array, Object };

  /// Items are in the order of the text, so the first is the root, and what lies inside one follows it.
  struct Item {
    Form form = Form::Null;
    std::string_view key;
    std::string_view text;
    /// The position after the last item inside it.
    size_t end = 0;
  };

  /// Replaces what it held.
  Status parse(std::string_view text);

  const Item& operator[](size_t position) const { return items_[position]; }
  [[nodiscard]] std::vector<size_t> children(size_t position) const;
  /// As strict JSON without spaces.
  void append_json(std::string& out, size_t position) const;

 private:
  Status value(std::string_view key, size_t depth);
  Status container(size_t depth);
  /// Up to one of `ends`, unless it is in quotes.
  Result<std::string_view> word(std::string_view ends);
  bool take(char sign);
  void skip_spaces();
  [[nodiscard]] Error expected(std::string_view what) const;

  std::vector<Item> items_;
  Arena arena_;
  std::string_view rest_;
};

}  // namespace erne::json
