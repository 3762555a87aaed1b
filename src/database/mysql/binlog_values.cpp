#include "database/mysql/binlog_values.h"

#include <mariadb/mysql.h>

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "data/scalar_text.h"

namespace erne::db {
namespace {

/// In microseconds.
uint64_t read_fraction(Wire& in, size_t digits) {
  constexpr std::array<uint64_t, 4> kUnits{0, 10'000, 100, 1};
  return in.big_endian((digits + 1) / 2) * kUnits[(digits + 1) / 2];
}

std::string read_datetime(Wire& in, size_t digits) {
  const uint64_t packed = in.big_endian(5) & 0x7F'FFFF'FFFFU;
  const uint64_t months = packed >> 22U;
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}", months / 13, months % 13, packed >> 17U & 31U,
                     packed >> 12U & 31U, packed >> 6U & 63U, packed & 63U, read_fraction(in, digits));
}

std::string read_time(Wire& in, size_t digits) {
  constexpr std::array<uint64_t, 4> kUnits{0, 10'000, 100, 1};
  const size_t bits = 8 * ((digits + 1) / 2);
  const int64_t whole = static_cast<int64_t>(in.big_endian(3 + bits / 8)) - (int64_t{0x80'0000} << bits);
  const auto size = static_cast<uint64_t>(std::abs(whole));
  const uint64_t clock = size >> bits;
  return fmt::format("{}{:02}:{:02}:{:02}.{:06}", whole < 0 ? "-" : "", clock >> 12U, clock >> 6U & 63U, clock & 63U,
                     (size - (clock << bits)) * kUnits[bits / 8]);
}

/// Empty where no conversion is needed.
std::string iconv_name(const std::string& charset) {
  static const std::map<std::string, std::string> kNames{
      {"latin1", "CP1252"},    {"latin2", "ISO-8859-2"}, {"latin5", "ISO-8859-9"}, {"latin7", "ISO-8859-13"},
      {"greek", "ISO-8859-7"}, {"hebrew", "ISO-8859-8"}, {"koi8r", "KOI8-R"},      {"koi8u", "KOI8-U"},
      {"ujis", "EUC-JP"},      {"euckr", "CP949"},       {"ucs2", "UTF-16BE"},     {"utf16", "UTF-16BE"},
      {"utf16le", "UTF-16LE"}, {"utf32", "UTF-32BE"}};
  if (charset.starts_with("utf8") || charset == "ascii" || charset == "binary") return {};
  return kNames.contains(charset) ? kNames.at(charset) : charset;
}

}  // namespace

std::string read_packed_decimal(Wire& in, size_t precision, size_t scale) {
  constexpr std::array<size_t, 10> kBytesOfDigits{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  const bool is_negative = !in.rest().empty() && (static_cast<unsigned char>(in.rest()[0]) & 0x80U) == 0;
  std::string text = is_negative ? "-0" : "0";
  bool is_first = true;
  const auto take = [&](size_t digits) {
    const size_t bits = 8 * kBytesOfDigits[digits];
    if (bits == 0) return;
    const uint64_t sign = std::exchange(is_first, false) ? uint64_t{1} << (bits - 1) : 0;
    text +=
        fmt::format("{:0{}}", in.big_endian(bits / 8) ^ sign ^ (is_negative ? (uint64_t{1} << bits) - 1 : 0), digits);
  };
  const size_t whole = precision - std::min(scale, precision);
  take(whole % 9);
  for (size_t group = 0; group < whole / 9; ++group) take(9);
  const size_t zeros = is_negative ? 1 : 0;
  text.erase(zeros, std::min(text.find_first_not_of('0', zeros), text.size() - 1) - zeros);
  if (scale > 0) text += '.';
  for (size_t group = 0; group < scale / 9; ++group) take(9);
  take(scale % 9);
  return text;
}

Result<BinlogColumn> BinlogColumn::of(const NativeColumn& column, uint8_t type, Wire& metadata,
                                      const Address& address) {
  constexpr uint8_t kVector = 242;
  BinlogColumn made(column, address);
  made.type_ = type == MYSQL_TYPE_GEOMETRY || type == kVector ? uint8_t{MYSQL_TYPE_BLOB} : type;
  switch (made.type_) {
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
    case MYSQL_TYPE_BLOB:
    case MYSQL_TYPE_JSON:
    case MYSQL_TYPE_TIME2:
    case MYSQL_TYPE_DATETIME2:
    case MYSQL_TYPE_TIMESTAMP2: made.size_ = metadata.big_endian(1); break;
    case MYSQL_TYPE_VARCHAR: made.size_ = metadata.little_endian(2) > UINT8_MAX ? 2 : 1; break;
    case MYSQL_TYPE_NEWDECIMAL:
      made.size_ = metadata.big_endian(1);
      made.scale_ = metadata.big_endian(1);
      break;
    case MYSQL_TYPE_BIT:
      made.size_ = metadata.big_endian(1) > 0 ? 1 : 0;
      made.size_ += metadata.big_endian(1);
      break;
    case MYSQL_TYPE_STRING: {
      // Two bits of the real type hold the top of a length.
      const uint64_t real_type = metadata.big_endian(1);
      made.size_ = metadata.big_endian(1);
      made.type_ = static_cast<uint8_t>(real_type | 0x30U);
      if (made.type_ == MYSQL_TYPE_STRING) made.size_ = real_type == made.type_ ? 1 : 2;
      break;
    }
    default: break;
  }
  if (!made.fits())
    return error("schema-change", "`{}` is {}, and the binlog has another type there", column.name, column.type);
  if (const std::string charset = iconv_name(column.charset); !charset.empty()) {
    ERNE_ASSIGN(made.transcoder_, Transcoder::from(charset));
  }
  return made;
}

bool BinlogColumn::fits() const {
  static const std::map<std::string, int> kTypes{{"tinyint", MYSQL_TYPE_TINY},
                                                 {"smallint", MYSQL_TYPE_SHORT},
                                                 {"mediumint", MYSQL_TYPE_INT24},
                                                 {"int", MYSQL_TYPE_LONG},
                                                 {"bigint", MYSQL_TYPE_LONGLONG},
                                                 {"float", MYSQL_TYPE_FLOAT},
                                                 {"double", MYSQL_TYPE_DOUBLE},
                                                 {"decimal", MYSQL_TYPE_NEWDECIMAL},
                                                 {"year", MYSQL_TYPE_YEAR},
                                                 {"date", MYSQL_TYPE_DATE},
                                                 {"time", MYSQL_TYPE_TIME2},
                                                 {"datetime", MYSQL_TYPE_DATETIME2},
                                                 {"timestamp", MYSQL_TYPE_TIMESTAMP2},
                                                 {"bit", MYSQL_TYPE_BIT},
                                                 {"json", MYSQL_TYPE_JSON},
                                                 {"enum", MYSQL_TYPE_ENUM},
                                                 {"set", MYSQL_TYPE_SET}};
  const bool has_fraction = type_ >= MYSQL_TYPE_TIMESTAMP2 && type_ <= MYSQL_TYPE_TIME2;
  if (has_fraction && size_ > Type::kMicroseconds) return false;
  const auto found = kTypes.find(text_.name);
  return found != kTypes.end() ? type_ == found->second
                               : type_ == MYSQL_TYPE_VARCHAR || type_ == MYSQL_TYPE_STRING || type_ == MYSQL_TYPE_BLOB;
}

Value BinlogColumn::read_whole(Wire& in, size_t size, Row& row, Arena& arena, Tally& tally) const {
  const uint64_t bits = in.little_endian(size);
  const int64_t number =
      text_.is_unsigned ? static_cast<int64_t>(bits) : static_cast<int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size);
  if (cells_.type().is_integer()) return Value::of_integer(number);
  return cells_.read(text_.is_unsigned ? std::to_string(bits) : std::to_string(number), row, arena, tally);
}

std::string BinlogColumn::read_choice(Wire& in) const {
  const uint64_t chosen = in.little_endian(size_);
  std::vector<std::string> names;
  if (chosen > text_.arguments.size() && type_ == MYSQL_TYPE_ENUM) in.spoil();
  for (size_t index = 0; index < text_.arguments.size(); ++index) {
    if (type_ == MYSQL_TYPE_ENUM ? chosen == index + 1 : index < 64 && (chosen >> index & 1U) != 0)
      names.push_back(text_.arguments[index]);
  }
  return join(names, ",");
}

std::string_view BinlogColumn::read_text(Wire& in, Arena& arena) {
  std::string_view bytes = in.bytes(in.little_endian(size_));
  // The binlog leaves out the zero bytes that fill such a column.
  if (text_.name == "binary")
    return arena.copy(std::string(bytes).append(std::max<int64_t>(text_.number(0, 1) - std::ssize(bytes), 0), '\0'));
  if (!transcoder_) return bytes;
  std::string text;
  while (!transcoder_->convert(bytes, text) || !bytes.empty()) {
    // MySQL's latin1 has control characters where Windows has none. Any other such byte spoils the row.
    const auto byte = static_cast<unsigned char>(bytes[0]);
    byte < 0xA0 && bytes[0] < 0 ? append_character(text, byte) : text.push_back('\xFF');
    bytes.remove_prefix(1);
  }
  return arena.copy(text);
}

Value BinlogColumn::read(Wire& in, Row& row, Arena& arena, Tally& tally) {
  const auto from = [&](std::string_view text) { return cells_.read(text, row, arena, tally); };
  switch (type_) {
    case MYSQL_TYPE_TINY: return read_whole(in, 1, row, arena, tally);
    case MYSQL_TYPE_SHORT: return read_whole(in, 2, row, arena, tally);
    case MYSQL_TYPE_INT24: return read_whole(in, 3, row, arena, tally);
    case MYSQL_TYPE_LONG: return read_whole(in, 4, row, arena, tally);
    case MYSQL_TYPE_LONGLONG: return read_whole(in, 8, row, arena, tally);
    case MYSQL_TYPE_FLOAT: return Value::of_real(std::bit_cast<float>(static_cast<uint32_t>(in.little_endian(4))));
    case MYSQL_TYPE_DOUBLE: return Value::of_real(std::bit_cast<double>(in.little_endian(8)));
    case MYSQL_TYPE_NEWDECIMAL: return from(read_packed_decimal(in, size_, scale_));
    case MYSQL_TYPE_YEAR: {
      const auto year = static_cast<int64_t>(in.big_endian(1));
      return Value::of_integer(year == 0 ? 0 : 1900 + year);
    }
    case MYSQL_TYPE_DATE: {
      const uint64_t packed = in.little_endian(3);
      return from(fmt::format("{:04}-{:02}-{:02}", packed >> 9U, packed >> 5U & 15U, packed & 31U));
    }
    case MYSQL_TYPE_TIME2: return from(read_time(in, size_));
    case MYSQL_TYPE_DATETIME2: return from(read_datetime(in, size_));
    case MYSQL_TYPE_TIMESTAMP2: {
      const uint64_t seconds = in.big_endian(4);
      const auto instant = static_cast<int64_t>(seconds * 1'000'000 + read_fraction(in, size_));
      return instant == 0 ? from("0000-00-00 00:00:00") : Value::of_integer(instant);
    }
    case MYSQL_TYPE_BIT: return from(in.bytes(size_));
    case MYSQL_TYPE_ENUM:
    case MYSQL_TYPE_SET: {
      const std::string choice = read_choice(in);
      if (choice.contains('?')) tally.add("had a choice with `?`, which is also how the server describes an emoji");
      return from(arena.copy(choice));
    }
    case MYSQL_TYPE_JSON: {
      const std::optional<std::string> text = binary_json_text(in.bytes(in.little_endian(size_)));
      if (!text) in.spoil();
      return from(arena.copy(text.value_or("")));
    }
    default: return from(read_text(in, arena));
  }
}

}  // namespace erne::db
