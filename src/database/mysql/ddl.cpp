#include "database/mysql/ddl.h"

#include <algorithm>

#include "base/text.h"

namespace erne::db {
namespace {

struct SqlToken {
  /// A quote, `w` for a word or a number, or else the sign itself. It is 0 at the end.
  char form = 0;
  std::string text;
};

std::string take_quoted(std::string_view& rest) {
  constexpr std::string_view kLetters("0bnrtZ");
  constexpr std::string_view kMeanings("\0\b\n\r\t\x1A", 6);
  const char mark = rest[0];
  std::string text;
  size_t at = 1;
  for (; at < rest.size(); ++at) {
    const bool has_next = at + 1 < rest.size();
    if (rest[at] == mark && (!has_next || rest[at + 1] != mark)) break;
    const bool is_escape = rest[at] == '\\' && mark != '`' && has_next;
    at += is_escape || rest[at] == mark ? 1 : 0;
    text += is_escape && kLetters.contains(rest[at]) ? kMeanings[kLetters.find(rest[at])] : rest[at];
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return text;
}

std::vector<SqlToken> tokens_of(std::string_view rest) {
  const auto skip_past = [&](std::string_view end) {
    rest.remove_prefix(std::min(rest.find(end), rest.size() - end.size()) + end.size());
  };
  const auto is_word = [](char byte) { return is_word_byte(byte) || byte == '$' || byte < 0; };
  std::vector<SqlToken> tokens;
  while (!(rest = trim(rest)).empty()) {
    if (rest.starts_with("/*!") || rest.starts_with("*/")) {
      // The server runs what stands in such a comment.
      rest.remove_prefix(rest[0] == '*' ? 2 : std::min(rest.find_first_not_of("0123456789", 3), rest.size()));
    } else if (rest.starts_with("/*") || rest.starts_with("-- ") || rest[0] == '#') {
      skip_past(rest[0] == '/' ? "*/" : "\n");
    } else if (const char first = rest[0]; first == '`' || first == '\'' || first == '"') {
      tokens.push_back({first, take_quoted(rest)});
    } else {
      const size_t size = is_word(first) ? std::ranges::find_if_not(rest, is_word) - rest.begin() : 1;
      tokens.push_back({is_word(first) ? 'w' : first, std::string(rest.substr(0, size))});
      rest.remove_prefix(size);
    }
  }
  return tokens;
}

class DdlReader {
 public:
  DdlReader(std::string_view statement, std::string_view database, std::span<const NativeTable> tables)
      : tokens_(tokens_of(statement)), database_(database), tables_(tables) {}

  Result<std::vector<DdlEffect>> read() {
    if (take("TRUNCATE")) {
      take("TABLE");
      if (const std::optional<size_t> table = table_name()) effects_.push_back({*table, std::nullopt, emptied(*table)});
    } else if (take("DROP TABLE") || take("RENAME TABLE")) {
      take("IF EXISTS");
      for (bool goes_on = true; goes_on; goes_on = take(",") || take("TO")) {
        if (const std::optional<size_t> table = table_name()) effects_.push_back(gone(*table));
      }
    } else if (take("ALTER TABLE") || take("ALTER IGNORE TABLE") || take("ALTER ONLINE TABLE")) {
      if (const std::optional<size_t> table = table_name()) ERNE_TRY(alter(*table));
    }
    return std::move(effects_);
  }

 private:
  [[nodiscard]] const SqlToken& peek(size_t ahead = 0) const {
    static const SqlToken kEnd;
    return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : kEnd;
  }
  std::string any() {
    const std::string& text = peek().text;
    ++next_;
    return text;
  }
  /// Words or signs, with spaces between them.
  bool take(std::string_view words) {
    size_t ahead = 0;
    for (const std::string_view word : split(words, " ")) {
      const SqlToken& token = peek(ahead++);
      if (std::string_view("`'\"").contains(token.form) || !equals_ignoring_case(token.text, word)) return false;
    }
    next_ += ahead;
    return true;
  }
  [[nodiscard]] bool is_at(std::string_view words) const {
    return peek().form == 'w' && std::ranges::contains(split(words, " "), to_upper(peek().text));
  }
  [[nodiscard]] bool ends_clause() const { return peek().form == 0 || peek().form == ',' || peek().form == ')'; }
  /// One token, or all that stands in a pair of parentheses.
  void skip() {
    for (int depth = 0; peek().form != 0;) {
      depth += peek().form == '(' ? 1 : peek().form == ')' ? -1 : 0;
      ++next_;
      if (depth <= 0) return;
    }
  }

  std::optional<size_t> table_name() {
    TableName name{std::string(database_), "", any()};
    if (take(".")) name = {name.name, "", any()};
    const auto found = std::ranges::find(tables_, name, &NativeTable::name);
    return found != tables_.end() ? std::optional<size_t>(found - tables_.begin()) : std::nullopt;
  }

  [[nodiscard]] std::string emptied(size_t table) const {
    return fmt::format("{} was truncated or lost a partition, which gives no deletes, so targets keep its rows",
                       tables_[table].name.path());
  }
  [[nodiscard]] DdlEffect gone(size_t table) const {
    return {table, NativeTable{.name = tables_[table].name},
            fmt::format("{} was dropped, renamed or replaced, and targets keep its rows", tables_[table].name.path())};
  }

  Status alter(size_t index) {
    table_ = before_ = tables_[index];
    for (bool goes_on = !table_.columns.empty(); goes_on; goes_on = take(",")) {
      if (is_at("DROP TRUNCATE EXCHANGE") && equals_ignoring_case(peek(1).text, "PARTITION")) remark_ = emptied(index);
      if (is_at("RENAME") && !std::ranges::contains(split("COLUMN INDEX KEY", " "), to_upper(peek(1).text))) {
        effects_.push_back(gone(index));
        return {};
      }
      ERNE_TRY(clause());
      while (!ends_clause()) table_option();
    }
    for (std::string& name : table_.key)
      name =
          table_.find(name, true).transform([&](size_t column) { return table_.columns[column].name; }).value_or(name);
    effects_.push_back({index, std::move(table_), std::move(remark_)});
    return {};
  }

  void table_option() {
    const bool converts = take("CONVERT TO");
    const std::optional<std::string> charset = charset_name();
    if (!charset) skip();
    if (charset) table_.charset = *charset;
    for (NativeColumn& column : converts ? table_.columns : std::span<NativeColumn>()) {
      if (!column.charset.empty()) column.charset = table_.charset;
    }
  }

  std::optional<std::string> charset_name() {
    if (!take("CHARACTER SET") && !take("CHARSET") && !take("COLLATE")) return std::nullopt;
    take("=");
    const std::string name = to_lower(any());
    return name.substr(0, name.find('_'));
  }

  Status clause() {
    constexpr std::string_view kNoColumns =
        "INDEX KEY PRIMARY UNIQUE FOREIGN CONSTRAINT FULLTEXT SPATIAL CHECK PARTITION";
    if (take("RENAME COLUMN")) {
      NativeColumn* column = named(any());
      take("TO");
      const std::string name = any();
      if (column != nullptr) column->name = name;
      return {};
    }
    if (!is_at("ADD DROP MODIFY CHANGE")) return {};
    const std::string verb = to_upper(any());
    if (take("CONSTRAINT") && !is_at(kNoColumns)) ++next_;
    if (take("PRIMARY KEY")) set_key(verb == "ADD");
    if (!take("COLUMN") && (is_at(kNoColumns) || ends_clause())) return {};
    if (!take("IF EXISTS")) take("IF NOT EXISTS");
    if (verb == "DROP") {
      if (const NativeColumn* column = named(any()))
        table_.columns.erase(table_.columns.begin() + (column - table_.columns.data()));
      return {};
    }
    if (verb != "ADD") return define(verb == "CHANGE" ? any() : peek().text);
    if (!take("(")) return define(std::nullopt);
    for (bool goes_on = true; goes_on; goes_on = take(",")) {
      if (!is_at(kNoColumns)) ERNE_TRY(define(std::nullopt));
      while (!ends_clause()) skip();
    }
    take(")");
    return {};
  }

  void set_key(bool has_columns) {
    table_.key.clear();
    table_.states_key = true;
    while (has_columns && !ends_clause() && peek().form != '(') skip();
    for (bool goes_on = has_columns && take("("); goes_on; goes_on = any() == ",") {
      table_.key.push_back(any());
      while (!ends_clause()) skip();
    }
    while (!ends_clause()) skip();
  }

  /// All clauses of one statement mean the names before it.
  NativeColumn* named(const std::string& name) {
    const std::optional<size_t> former = before_.find(name, true);
    const auto found = former ? std::ranges::find(table_.columns, before_.columns[*former].id, &NativeColumn::id)
                              : table_.columns.end();
    return found != table_.columns.end() ? &*found : nullptr;
  }

  /// As information_schema spells it.
  Result<std::string> type_text() {
    static const std::map<std::string, std::string> kOtherNames{
        {"integer", "int"},        {"int1", "tinyint"},     {"int2", "smallint"},          {"int3", "mediumint"},
        {"int4", "int"},           {"int8", "bigint"},      {"middleint", "mediumint"},    {"bool", "tinyint(1)"},
        {"boolean", "tinyint(1)"}, {"dec", "decimal"},      {"numeric", "decimal"},        {"fixed", "decimal"},
        {"real", "double"},        {"float8", "double"},    {"float4", "float"},           {"character", "char"},
        {"nchar", "char"},         {"nvarchar", "varchar"}, {"serial", "bigint unsigned"}, {"long", "mediumtext"}};
    take("NATIONAL");
    if (peek().form != 'w')
      return error("schema-change", "a change of {} cannot be read near {}", table_.name.path(), quote(peek().text));
    std::string name = to_lower(any());
    if (name == "long" && take("VARBINARY")) name = "mediumblob";
    if (kOtherNames.contains(name)) name = kOtherNames.at(name);
    if (take("VARYING")) name = "varchar";
    take("PRECISION");
    std::vector<std::string> arguments;
    for (bool goes_on = take("("); goes_on; goes_on = any() == ",") {
      const bool is_text = peek().form != 'w';
      const std::string text = any();
      arguments.push_back(
          is_text ? fmt::format("'{}'",
                                replace_all(replace_all(text.substr(0, text.find_last_not_of(' ') + 1), "\\", "\\\\"),
                                            "'", "''"))
                  : text);
    }
    if (name == "float" && arguments.size() == 1)
      name = TypeText("(" + std::exchange(arguments, {})[0] + ")").number(0, 0) > 24 ? "double" : "float";
    if (!arguments.empty()) name += fmt::format("({})", join(arguments, ","));
    bool is_unsigned = false;
    while (is_at("UNSIGNED ZEROFILL SIGNED")) is_unsigned = to_upper(any()) != "SIGNED" || is_unsigned;
    return is_unsigned ? name + " unsigned" : name;
  }

  /// False if the server computes it.
  bool take_default(NativeColumn& column) {
    if (peek().form == '(') return false;
    if (take("NULL")) return true;
    if (take("TRUE") || take("FALSE")) {
      column.filling = equals_ignoring_case(tokens_[next_ - 1].text, "TRUE") ? "1" : "0";
      return true;
    }
    if (peek().form == 'w' && peek().text.starts_with('_')) ++next_;
    if (peek().form == '\'' || peek().form == '"') {
      column.filling = any();
      return true;
    }
    std::string number;
    while (std::string_view("+-.").contains(peek().form) || (peek().form == 'w' && is_digit(peek().text[0])))
      number += any();
    if (number.empty() || number.starts_with("0x") || number.starts_with("0b")) return false;
    column.filling = number;
    return true;
  }

  /// What old rows get in a column that cannot be null and has no default.
  static std::optional<std::string> blank_of(const NativeColumn& column) {
    const TypeText text(column.type);
    const Type type = type_of(column, {.dialect = Dialect::MySql});
    if (text.name == "enum") return text.arguments.empty() ? "" : text.arguments[0];
    if (text.name == "year") return "0000";
    if (text.name == "json" || type.kind() == Kind::Time) return text.name == "json" ? "null" : "00:00:00";
    if (type.is_temporal()) return std::nullopt;
    return type.layout() == Layout::Binary ? "" : "0";
  }

  /// Without a `former` name the column is new.
  Status define(const std::optional<std::string>& former) {
    NativeColumn column{.name = any()};
    bool is_computed = is_at("SERIAL");
    if (is_at("NATIONAL NCHAR NVARCHAR")) column.charset = "utf8mb3";
    ERNE_ASSIGN(column.type, type_text());
    std::optional<std::string> after;
    while (!ends_clause()) {
      is_computed = is_computed || is_at("AUTO_INCREMENT AS");
      if (const std::optional<std::string> charset = charset_name()) {
        column.charset = *charset;
      } else if (take("NOT NULL") || take("PRIMARY KEY")) {
        column.nullable = false;
      } else if (take("DEFAULT")) {
        is_computed = !take_default(column) || is_computed;
      } else if (is_at("FIRST AFTER")) {
        after = to_upper(any()) == "AFTER" ? any() : "";
      } else {
        skip();
      }
    }
    if (column.charset.empty() && (column.type.contains("char") || column.type.contains("text")))
      column.charset = table_.charset;
    if (!column.filling && !column.nullable && !is_computed) column.filling = blank_of(column);
    // The first is a number and no text, and the second is in the zone of its session.
    if (column.filling && column.type.starts_with("bit") && column.type != "bit(1)")
      is_computed = std::exchange(column.filling, std::nullopt).has_value();
    if (!former && (is_computed || (column.filling && column.type.starts_with("timestamp"))))
      remark_ = fmt::format("the server computed `{}` for the rows of {}, and its log lacks those values", column.name,
                            table_.name.path());
    place(std::move(column), former, after);
    return {};
  }

  void place(NativeColumn column, const std::optional<std::string>& former, const std::optional<std::string>& after) {
    std::vector<NativeColumn>& columns = table_.columns;
    size_t position = columns.size();
    if (former) {
      const NativeColumn* old = named(*former);
      if (old == nullptr) return;
      position = old - columns.data();
      column.id = old->id;
      column.filling.reset();
      columns.erase(columns.begin() + static_cast<ptrdiff_t>(position));
    } else {
      const std::optional<size_t> namesake = table_.find(column.name, true);
      if (namesake && before_.find(column.name, true) && !mentions_later(column.name)) return;
      for (const NativeTable* table : {&before_, &table_}) {
        for (const NativeColumn& other : table->columns) column.id = std::max(column.id, other.id + 1);
      }
    }
    if (after) position = after->empty() ? 0 : table_.find(*after, true).value_or(columns.size() - 1) + 1;
    columns.insert(columns.begin() + static_cast<ptrdiff_t>(position), std::move(column));
  }

  /// As in `ADD x INT, DROP x`.
  [[nodiscard]] bool mentions_later(const std::string& name) const {
    return std::ranges::any_of(std::span(tokens_).subspan(std::min(next_, tokens_.size())),
                               [&](const SqlToken& token) { return equals_ignoring_case(token.text, name); });
  }

  std::vector<SqlToken> tokens_;
  size_t next_ = 0;
  std::string_view database_;
  std::span<const NativeTable> tables_;
  std::vector<DdlEffect> effects_;
  /// Of an ALTER TABLE.
  NativeTable before_;
  NativeTable table_;
  std::string remark_;
};

}  // namespace

Result<std::vector<DdlEffect>> effects_of(std::string_view statement, std::string_view database,
                                          std::span<const NativeTable> tables) {
  return DdlReader(statement, database, tables).read();
}

}  // namespace erne::db
