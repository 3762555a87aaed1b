#include "format/json_row_form.h"

#include <algorithm>
#include <numeric>

#include "format/json_numbers.h"
#include "format/json_scanner.h"

namespace erne::json {

std::optional<RowForm> RowForm::of(const char* at, const char* limit, std::span<ColumnBuilder> columns,
                                   const ColumnOfKey& column_of, size_t most_real_bytes) {
  // A block of longer ones would not stay in the cache.
  constexpr size_t kLongestLine = size_t{16} << 10U;
  const std::string_view line = std::string_view(at, limit).substr(0, kLongestLine);
  if (*at != '{' || !line.contains('\n')) return std::nullopt;
  RowForm form;
  form.columns_ = columns;
  form.limit_ = limit;
  form.most_real_bytes_ = most_real_bytes;
  std::vector<bool> is_seen(columns.size());
  Scanner scanner;
  const char* piece = at;
  for (bool more = true; more; more = *at == ',') {
    std::string_view key;
    if ((at = scanner.key(skip_space(at + 1), key)) == nullptr || *at == '{' || *at == '[') return std::nullopt;
    const std::optional<size_t> column = column_of(key);
    const char* end = scanner.skip_value(at);
    if (!column || end == nullptr || (*column != kNoColumn && is_seen[*column])) return std::nullopt;
    const Kind kind = *column == kNoColumn ? Kind::Null : columns[*column].type().kind();
    const size_t quotes = *at == '"' ? 1 : 0;
    Token token = quotes == 1 ? Token::Text : Token::Literal;
    if (quotes == 0) {
      if (kind == Kind::Double) token = Token::Real;
      if (kind == Kind::BigInt) token = Token::BigInt;
      if (kind == Kind::Int) token = Token::Int;
    }
    if (*column != kNoColumn) is_seen[*column] = true;
    form.add({piece, at + quotes}, token, *column);
    piece = end - quotes;
    at = skip_space(end);
  }
  if (*at != '}' || *(at = skip_space(at + 1)) != '\n' || !std::ranges::contains(is_seen, true)) return std::nullopt;
  form.add({piece, at + 1}, Token::None, kNoColumn);
  return form;
}

void RowForm::add(std::string_view text, Token token, size_t column) {
  for (; !text.empty(); text.remove_prefix(steps_.back().size)) {
    Step& step = steps_.emplace_back();
    step.size = std::min(text.size(), sizeof step.text);
    std::memcpy(step.text.data(), text.data(), step.size);
    std::memset(step.mask.data(), 0xFF, step.size);
  }
  steps_.back().token = token;
  steps_.back().column = column;
}

size_t RowForm::find_lines(const char* at) {
  const size_t most = block_rows_;
  size_t rows = 0;
  starts_[0] = at;
  for (; rows < most && at < limit_; at += kWindowBytes) {
    uint64_t breaks = line_breaks_in_window(at);
    // Most lines are longer than a window, and whether one ends in it cannot be predicted.
    do {
      starts_[rows + 1] = at + std::countr_zero(breaks | uint64_t{1} << (kWindowBytes - 1)) + 1;
      rows += breaks != 0 ? 1 : 0;
      breaks &= breaks - 1;
    } while (breaks != 0 && rows < most);
  }
  while (rows > 0 && starts_[rows] > limit_) --rows;
  return rows;
}

template <class Scan>
size_t RowForm::scan_each(const Step& step, size_t rows, Scan scan_value) {
  const auto [text, mask, size] = std::tuple(step.text, step.mask, step.size);
  for (size_t row = 0; row < rows; ++row) {
    const char* at = places_[row];
    const uint64_t differences =
        ((load_unaligned<uint64_t>(at) & mask[0]) ^ text[0]) | ((load_unaligned<uint64_t>(at + 8) & mask[1]) ^ text[1]);
    if (differences != 0 || (at = scan_value(at + size, cells_[row])) == nullptr) [[unlikely]]
      return row;
    places_[row] = at;
  }
  return rows;
}

size_t RowForm::scan(const Step& step, size_t rows) {
  switch (step.token) {
    case Token::None: return scan_each(step, rows, [](const char* at, uint64_t& /*cell*/) { return at; });
    case Token::Text:
      // The next piece begins with the quote, and so refuses an escape.
      return scan_each(step, rows, [](const char* at, uint64_t& size) {
        const char* end = find_special_in_utf8(at);
        size = end - at;
        return end;
      });
    case Token::Literal:
      return scan_each(step, rows, [](const char* at, uint64_t& size) {
        const char* end = literal_end(at);
        size = end != nullptr ? end - at : 0;
        return end;
      });
    case Token::Real:
      return scan_each(step, rows, [this](const char* at, uint64_t& bits) {
        double number = 0;
        const char* end = real(at, limit_, most_real_bytes_, number);
        bits = std::bit_cast<uint64_t>(number);
        return end;
      });
    case Token::BigInt:
    case Token::Int:
      return scan_each(step, rows, [is_big = step.token == Token::BigInt](const char* at, uint64_t& bits) {
        int64_t number = 0;
        const char* end = plain_integer(at, number);
        bits = std::bit_cast<uint64_t>(number);
        return is_big || std::in_range<int32_t>(number) ? end : nullptr;
      });
  }
  std::unreachable();
}

size_t RowForm::store(const Step& step, size_t rows, const Convert& convert) {
  ColumnBuilder& column = columns_[step.column];
  const auto text = [this](size_t row) { return std::string_view(places_[row] - cells_[row], cells_[row]); };
  if (step.token == Token::Real || step.token == Token::BigInt) {
    column.append_each_fixed(rows, [this](size_t row) { return cells_[row]; });
  } else if (step.token == Token::Int) {
    column.append_each_fixed(rows, [this](size_t row) { return static_cast<int32_t>(cells_[row]); });
  } else if (step.token == Token::Text && column.type().kind() == Kind::String) {
    const auto sizes = std::span(cells_).first(rows);
    column.append_each_padded_text(rows, std::reduce(sizes.begin(), sizes.end()), text);
  } else {
    for (size_t row = 0; row < rows; ++row) {
      if (!convert(text(row).begin() - (step.token == Token::Text ? 1 : 0), step.column)) return row;
    }
  }
  return rows;
}

std::span<const char* const> RowForm::read(const char* at, const Convert& convert) {
  const size_t lines = find_lines(at);
  std::copy_n(starts_.begin(), lines, places_.begin());
  size_t rows = lines;
  size_t stored_before = 0;
  for (const Step& step : steps_) {
    rows = scan(step, rows);
    if (step.column == kNoColumn) continue;
    stored_before = columns_[step.column].size();
    rows = store(step, rows, convert);
  }
  for (const Step& step : std::span(steps_).first(rows < lines ? steps_.size() : 0)) {
    if (step.column != kNoColumn) columns_[step.column].truncate(stored_before + rows);
  }
  block_rows_ = rows == block_rows_ ? std::min(block_rows_ * 2, kMostRows) : kFewestRows;
  return std::span(starts_).first(rows + 1);
}

}  // namespace erne::json
