#include "data/type.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"

namespace erne {
namespace {

struct KindFacts {
  std::string_view name;
  Layout layout;
  uint8_t width;
};

constexpr std::array<KindFacts, 18> kKinds{{
    {"null", Layout::None, 0},
    {"boolean", Layout::Bits, 0},
    {"tinyint", Layout::Fixed, 1},
    {"smallint", Layout::Fixed, 2},
    {"int", Layout::Fixed, 4},
    {"bigint", Layout::Fixed, 8},
    {"float", Layout::Fixed, 4},
    {"double", Layout::Fixed, 8},
    {"decimal", Layout::Fixed, 16},
    {"string", Layout::Binary, 0},
    {"bytes", Layout::Binary, 0},
    {"date", Layout::Fixed, 4},
    {"time", Layout::Fixed, 8},
    {"timestamp", Layout::Fixed, 8},
    {"timestamp_tz", Layout::Fixed, 8},
    {"array", Layout::List, 0},
    {"map", Layout::List, 0},
    {"row", Layout::Struct, 0},
}};
constexpr std::array<std::string_view, 5> kVectorNames{"", "binary_vector", "float_vector", "float16_vector",
                                                       "bfloat16_vector"};

const KindFacts& facts(Kind kind) { return kKinds[static_cast<size_t>(kind)]; }

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : whole_(text), rest_(text) {}

  Result<Type> parse() {
    ERNE_ASSIGN(Type parsed, type(0));
    if (!trim(rest_).empty()) return malformed("its end");
    return parsed;
  }

 private:
  static constexpr int kMostNesting = 32;

  Result<Type> type(int depth) {
    if (depth > kMostNesting) return error("too-deep", "this type nests more than {} levels deep", kMostNesting);
    if (take('{')) return row(depth);
    if (take('"')) {
      ERNE_ASSIGN(Type quoted, type(depth + 1));
      ERNE_TRY(expect('"'));
      return quoted;
    }
    const std::string name = to_lower(word());
    if (name == "decimal") return decimal();
    if (name != "array" && name != "map") return plain(name);
    ERNE_TRY(expect('<'));
    ERNE_ASSIGN(Type first, type(depth + 1));
    if (name == "array") return expect('>').transform([&] { return Type::array(first); });
    ERNE_TRY(expect(','));
    ERNE_ASSIGN(Type second, type(depth + 1));
    if (first.is_nested() || first.kind() == Kind::Null)
      return error("bad-type", "a map's key cannot be {}", first.name());
    return expect('>').transform([&] { return Type::map(first, second); });
  }

  Result<Type> row(int depth) {
    std::vector<Field> fields;
    while (!take('}')) {
      const bool quoted = take('"');
      const std::string name(quoted ? rest_.substr(0, rest_.find('"')) : word());
      rest_.remove_prefix(quoted ? name.size() : 0);
      if (name.empty() || (quoted && !take('"'))) return malformed("a field's name");
      if (find_field(fields, name)) return error("bad-type", "the field `{}` is declared twice", name);
      if (!take('=')) take(':');
      ERNE_ASSIGN(Type field_type, type(depth + 1));
      fields.push_back({name, field_type});
      take(',');
    }
    if (fields.empty()) return malformed("at least one field");
    return Type::row(std::move(fields));
  }

  Result<Type> decimal() {
    const int precision = take('(') ? number() : -1;
    const int scale = take(',') ? number() : 0;
    if (!take(')') || precision < 1 || precision > Type::kMostDecimalDigits || scale < 0 || scale > precision) {
      return error("bad-type", "{} is not a decimal type", quote(whole_))
          .with_help("write \"decimal(p, s)\" in quotes, with p from 1 to 38 digits, s of them after the point");
    }
    return Type::decimal(precision, scale);
  }

  static Result<Type> plain(const std::string& name) {
    if (name == "byte") return Kind::TinyInt;
    if (name == "short") return Kind::SmallInt;
    if (name == "long") return Kind::BigInt;
    if (name == "sparse_float_vector") return Type::map(Kind::Int, Kind::Float);
    for (size_t index = 1; index < kVectorNames.size(); ++index) {
      if (name == kVectorNames[index]) return Type::vector(static_cast<VectorKind>(index));
    }
    std::vector<std::string> names;
    for (size_t index = 0; index < static_cast<size_t>(Kind::Row); ++index) {
      if (name == kKinds[index].name) return static_cast<Kind>(index);
      names.emplace_back(kKinds[index].name);
    }
    return error("unknown-type", "there is no type `{}`", name).with_help(suggest(name, names));
  }

  int number() {
    const std::string_view digits = word();
    int value = -1;
    return std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end() ? value : -1;
  }

  std::string_view word() {
    rest_ = trim(rest_);
    const auto* end =
        std::ranges::find_if_not(rest_, [](char byte) { return is_word_byte(byte) || (byte & 0x80) != 0; });
    const std::string_view found(rest_.begin(), end);
    rest_.remove_prefix(found.size());
    return found;
  }

  bool take(char sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Status expect(char sign) { return take(sign) ? Status() : malformed(fmt::format("`{}`", sign)); }

  [[nodiscard]] Error malformed(std::string_view expected) const {
    return error("bad-type", "cannot read the type {}: expected {} at {}", quote(whole_), expected, quote(rest_))
        .with_help(R"x(types look like int, "decimal(10, 2)", "array<string>" or "map<string, int>")x");
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Type::Type(Kind kind) : kind_(kind), layout_(facts(kind).layout), width_(facts(kind).width) {
  if (kind == Kind::Time || is_timestamp()) scale_ = kMicroseconds;
}

Type Type::decimal(int precision, int scale) {
  Type type(Kind::Decimal);
  type.precision_ = static_cast<uint8_t>(precision);
  type.scale_ = static_cast<uint8_t>(scale);
  return type;
}

Type Type::temporal(Kind kind, int fraction_digits) {
  Type type(kind);
  type.scale_ = fraction_digits > kMicroseconds ? kNanoseconds : kMicroseconds;
  return type;
}

Type Type::vector(VectorKind kind) {
  Type type(Kind::Bytes);
  type.vector_kind_ = kind;
  return type;
}

Type Type::array(Type element) {
  Type type(Kind::Array);
  type.fields_ = std::make_shared<const std::vector<Field>>(1, Field{"element", std::move(element)});
  return type;
}

Type Type::map(Type key, Type value) {
  Type type(Kind::Map);
  const Type entry = row({{"key", std::move(key), false}, {"value", std::move(value)}});
  type.fields_ = std::make_shared<const std::vector<Field>>(1, Field{"entries", entry, false});
  return type;
}

Type Type::row(std::vector<Field> fields) {
  Type type(Kind::Row);
  type.fields_ = std::make_shared<const std::vector<Field>>(std::move(fields));
  return type;
}

std::span<const Field> Type::fields() const { return fields_ ? std::span(*fields_) : std::span<const Field>(); }

std::string Type::name() const {
  if (vector_kind_ != VectorKind::None) return std::string(kVectorNames[static_cast<size_t>(vector_kind_)]);
  switch (kind_) {
    case Kind::Decimal: return fmt::format("decimal({}, {})", precision(), scale());
    case Kind::Array: return fmt::format("array<{}>", fields()[0].type.name());
    case Kind::Map: {
      const std::span<const Field> entry = fields()[0].type.fields();
      return fmt::format("map<{}, {}>", entry[0].type.name(), entry[1].type.name());
    }
    case Kind::Row: return fmt::format("row<{}>", describe_fields(fields()));
    default: return fmt::format("{}{}", facts(kind_).name, scale_ == kNanoseconds ? "(9)" : "");
  }
}

bool Type::operator==(const Type& other) const {
  return kind_ == other.kind_ && precision_ == other.precision_ && scale_ == other.scale_ &&
         vector_kind_ == other.vector_kind_ && std::ranges::equal(fields(), other.fields());
}

Result<Type> parse_type(std::string_view text) { return TypeParser(text).parse(); }

std::optional<size_t> find_field(std::span<const Field> fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? std::nullopt : std::optional<size_t>(found - fields.begin());
}

std::vector<std::string> field_names(std::span<const Field> fields) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Field::name);
  return names;
}

std::string describe_fields(std::span<const Field> fields) {
  std::vector<std::string> parts;
  for (const Field& field : fields) parts.push_back(field.name + " " + field.type.name());
  return join(parts);
}

}  // namespace erne
