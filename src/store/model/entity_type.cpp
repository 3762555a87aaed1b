#include "store/model/entity_type.h"

#include <algorithm>
#include <set>

#include "api/options.h"
#include "base/text.h"

namespace erne::store {
namespace {

using config::Node;

constexpr size_t kLongestName = 200;
constexpr size_t kMostNames = 1000;

Status check_name(std::string_view name, std::string_view what) {
  if (!name.empty() && name.size() <= kLongestName && !is_digit(name[0]) && std::ranges::all_of(name, is_word_byte))
    return {};
  return error("bad-value", "{} cannot be the name of {}", quote(name), what)
      .with_help(fmt::format("a name has up to {} letters, digits and `_`, and starts with no digit", kLongestName));
}

Status check_column_name(std::string_view name) {
  if (std::ranges::contains(std::array{"prefix", "timestamp", "tags", "exp", "encodedRowkey"}, name))
    return error("bad-value", "`{}` cannot be a tag or a field, since every entity has it", name)
        .with_help(name == "timestamp" ? "a query chooses times with startTime and endTime" : "");
  return check_name(name, "a tag or a field");
}

Status check_distinct(std::vector<std::string> names, std::string_view where) {
  if (names.size() > kMostNames) return error("too-large", "there are more than {} names {}", kMostNames, where);
  std::ranges::sort(names);
  const auto twice = std::ranges::adjacent_find(names);
  return twice == names.end() ? Status() : error("bad-value", "{} stands twice {}", quote(*twice), where);
}

std::vector<std::string> column_names(const EntityType& type) {
  std::vector<std::string> names = type.tags.value_or(std::vector<std::string>());
  for (const EntityType::Field& field : type.fields) names.push_back(field.name);
  return names;
}

Status check_indexes(const EntityType& type) {
  if (type.indexes.size() > EntityType::kMostIndexes)
    return error("too-large", "a type has at most {} indexes", EntityType::kMostIndexes);
  std::vector<std::string> names;
  for (const EntityType::Index& index : type.indexes) {
    names.push_back(index.name);
    if (index.name.empty() || index.columns.empty()) return error("bad-value", "an index needs a name and columns");
    ERNE_TRY(check_distinct(index.columns, "in an index"));
    for (const std::string& name : index.columns) {
      ERNE_ASSIGN(const Attribute column, type.attribute(name));
      if (column.type == FieldType::Json) return error("bad-value", "{} cannot be indexed", column.title());
    }
  }
  return check_distinct(names, "among the indexes");
}

/// Reads the members of one object, and keeps the first mistake.
class Members {
 public:
  Members(const Node& object, std::string_view what) : object_(object), what_(what) {
    if (!object.is_object()) outcome_ = error("bad-value", "{} must be a JSON object", what);
  }

  const Node* take(const std::string& name, Node::Form form, std::string_view expected, bool is_required = false) {
    known_.push_back(name);
    const Node* value = object_.find(name);
    if (value != nullptr ? value->form == form : !is_required) return value;
    if (outcome_) outcome_ = error("bad-value", "{} needs `{}` as {}", what_, name, expected);
    return nullptr;
  }
  std::string text(const std::string& name) {
    const Node* value = take(name, Node::Form::String, "a string", true);
    return value != nullptr ? value->text : "";
  }
  bool flag(const std::string& name, bool is_required) {
    const Node* value = take(name, Node::Form::Bool, "true or false", is_required);
    return value != nullptr && value->text == "true";
  }
  std::optional<std::vector<std::string>> names(const std::string& name) {
    const Node* list = take(name, Node::Form::List, "an array of names");
    if (list == nullptr) return std::nullopt;
    std::vector<std::string> all;
    for (const Node& item : list->items) all.push_back(item.form == Node::Form::String ? item.text : "");
    return all;
  }

  [[nodiscard]] Status finish() const {
    for (const config::Member& member : object_.members) {
      if (!std::ranges::contains(known_, member.key))
        return error("unknown-option", "{} has no member {}", what_, quote(member.key))
            .with_help(suggest(member.key, known_));
    }
    return outcome_;
  }

 private:
  const Node& object_;
  std::string_view what_;
  std::vector<std::string> known_;
  Status outcome_;
};

}  // namespace

std::string Attribute::title() const {
  return is_tag() ? fmt::format("the tag `{}`", name)
                  : fmt::format("the {} field `{}`", kFieldTypeNames[static_cast<size_t>(type)], name);
}

Result<Attribute> EntityType::attribute(std::string_view name) const {
  if (const auto found = std::ranges::find(fields, name, &Field::name); found != fields.end())
    return field(found - fields.begin());
  if (!tags || name == "timestamp") ERNE_TRY(check_column_name(name));
  if (tags && !std::ranges::contains(*tags, name))
    return error("unknown-column", "{} has no tag or field {}", service, quote(name))
        .with_help(suggest(name, column_names(*this)));
  const auto part = std::ranges::find(partition, name);
  if (part == partition.end()) return Attribute{std::string(name)};
  return Attribute{*part, Attribute::Place::Partition, FieldType::String,
                   static_cast<size_t>(part - partition.begin())};
}

Status EntityType::check() const {
  ERNE_TRY(check_name(service, "a service"));
  if (std::ranges::contains(split("apps entities list metadata metric rowkey rowkeyquery sites streams", " "), service))
    return error("bad-value", "a service cannot be called `{}`, which is kept for a route", service);
  for (const std::string* text : {&table, &family, &prefix}) {
    if ((text->empty() && (text != &prefix || !is_metric())) || text->size() > kLongestName)
      return error("bad-value", "`table`, `columnFamily` and `prefix` have from 1 to {} bytes", kLongestName);
  }
  const std::vector<std::string> names = column_names(*this);
  ERNE_TRY(check_distinct(names, "among the tags and fields"));
  for (const std::string& name : names) ERNE_TRY(check_column_name(name));
  ERNE_TRY(check_distinct(partition, "in the partition"));
  for (const std::string& name : partition) {
    ERNE_ASSIGN(const Attribute column, attribute(name));
    if (!column.is_tag()) return error("bad-value", "a partition is made of tags, and not of {}", column.title());
  }
  if (retention && (!time_series || retention->count() <= 0))
    return error("bad-value", "a retention must be above zero, and only a time series can have one");
  return check_indexes(*this);
}

bool EntityType::declares_same_as(const EntityType& other) const {
  const auto ordered = [](EntityType type) {
    if (type.tags) std::ranges::sort(*type.tags);
    std::ranges::sort(type.fields);
    std::ranges::sort(type.indexes);
    type.number = 0;
    return type;
  };
  return ordered(*this) == ordered(other);
}

std::string EntityType::to_json() const {
  std::vector<std::string> typed;
  for (const Field& own : fields)
    typed.push_back(fmt::format(R"("{}":"{}")", own.name, kFieldTypeNames[static_cast<size_t>(own.type)]));
  std::vector<std::string> indexed;
  for (const Index& index : indexes)
    indexed.push_back(fmt::format(R"({{"name":{},"columns":{},"unique":{}}})", json_string(index.name),
                                  json_strings(index.columns), index.unique));
  return fmt::format(
      R"({{"service":"{}","table":{},"columnFamily":{},"prefix":{},"timeSeries":{},"partition":{},{}"fields":{{{}}},"indexes":[{}]{}}})",
      service, json_string(table), json_string(family), json_string(prefix), time_series, json_strings(partition),
      tags ? fmt::format(R"("tags":{},)", json_strings(*tags)) : "", join(typed, ","), join(indexed, ","),
      retention ? fmt::format(R"(,"retention":"{}ms")", retention->count()) : "");
}

Result<EntityType> EntityType::from_json(const Node& declaration) {
  Members members(declaration, "a declaration");
  EntityType type{members.text("service"),
                  members.text("table"),
                  members.text("columnFamily"),
                  members.text("prefix"),
                  members.flag("timeSeries", true),
                  members.names("partition").value_or(std::vector<std::string>()),
                  members.names("tags")};
  const Node* typed = members.take("fields", Node::Form::Object, "an object of names and types");
  const Node* indexed = members.take("indexes", Node::Form::List, "an array");
  const Node* kept = members.take("retention", Node::Form::String, R"(a duration such as "30d")");
  ERNE_TRY(members.finish());
  for (const config::Member& member : typed != nullptr ? typed->members : std::span<const config::Member>()) {
    const auto* name = std::ranges::find(kFieldTypeNames, member.value.text);
    if (name == kFieldTypeNames.end())
      return error("bad-value", "the field {} has the unknown type {}", quote(member.key),
                   quote(member.value.to_text()))
          .with_help("choose from string, int, long, double, bool and json");
    type.fields.push_back({member.key, static_cast<FieldType>(name - kFieldTypeNames.begin())});
  }
  for (const Node& item : indexed != nullptr ? indexed->items : std::span<const Node>()) {
    Members index(item, "an index");
    type.indexes.push_back(
        {index.text("name"), index.names("columns").value_or(std::vector<std::string>()), index.flag("unique", false)});
    ERNE_TRY(index.finish());
  }
  if (kept != nullptr) {
    ERNE_ASSIGN(type.retention, read_retention(*kept));
  }
  ERNE_TRY(type.check());
  return type;
}

Result<std::chrono::milliseconds> read_retention(const Node& given) {
  ERNE_ASSIGN(const std::chrono::milliseconds span, OptionType<std::chrono::milliseconds>::read(given));
  const std::string_view text = trim(given.text);
  if (span < std::chrono::seconds(1) || is_digit(text.back()))
    return error("bad-value", "a retention has a unit, and is at least a second")
        .at(given.span)
        .with_help("write it as in 30d");
  if (text.ends_with('M') && is_digit(text[0]))
    return error("bad-value", "{} may be months or minutes", quote(text))
        .at(given.span)
        .with_help("write days as in 180d, or minutes as in 6min");
  return span;
}

std::vector<EntityType> built_in_types() {
  using enum FieldType;
  std::vector<EntityType> types{
      {.service = std::string(kMetricService), .table = "eagle_metric", .fields = {{"value", Double}}},
      {.service = std::string(kJobService),
       .table = "erne",
       .prefix = "job",
       .tags = {{"jobId", "jobName"}},
       .fields = {{"status", String}, {"duration", Long}, {"rowsRead", Long}, {"rowsWritten", Long}, {"error", String}},
       .indexes = {{"by_id", {"jobId"}}}}};
  for (const char* name : {"HdfsService", "HBaseService", "MRService", "Host", "Disk", "CPU", "Config", "Alert",
                           "Action", "Event", "MRJob", "MRTask", "HBaseRPC", "HdfsRPC"})
    types.push_back({.service = name,
                     .table = name,
                     .prefix = name,
                     .fields = {{"value", Double}, {"status", String}, {"message", String}}});
  return types;
}

}  // namespace erne::store
