#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "data/number_text.h"
#include "store/query/parse.h"
#include "store/query/syntax.h"

namespace erne::store {
namespace {

constexpr size_t kMostParts = 16;
constexpr size_t kMostLevels = 32;

class PartParser {
 public:
  /// `first` is the first part of a join that this is a later part of.
  PartParser(QueryString parameters, TypePtr type, const Query* first)
      : parameters_(std::move(parameters)), type_(*type), first_(first), query_{{std::move(type)}} {}

  Result<Query> parse(int64_t now) {
    ERNE_TRY(read_range(parameters_, now, query_.scan));
    ERNE_TRY(read_filters());
    const bool is_grouped = parameters_.has("gb") || parameters_.has("function");
    const bool has_buckets = !is_grouped && parameters_.has("BucketField");
    ERNE_TRY(is_grouped ? read_groups() : has_buckets ? read_buckets() : read_list());
    return parameters_.finish(is_grouped    ? "an aggregation"
                              : has_buckets ? "a bucket query"
                                            : "a list query")
        .transform([&] { return std::move(query_); });
  }

 private:
  Result<Attribute> column_of_kind(std::string_view name, bool is_tag, std::string_view parameter) const {
    ERNE_ASSIGN(Attribute column, type_.attribute(name));
    if (column.is_tag() != is_tag) return error("bad-value", "`{}` cannot name {}", parameter, column.title());
    return column;
  }

  Status read_filters() {
    std::map<std::string, Filter> by_name;
    for (const bool is_tag : {true, false}) {
      const std::string_view parameter = is_tag ? "tagNameValue" : "fieldNameValue";
      for (const std::string& text : parameters_.take_all(parameter)) {
        const size_t sign = text.find('=');
        if (sign == std::string::npos)
          return error("syntax", "`{}` cannot be {}", parameter, quote(text))
              .with_help("write name=value or name=~pattern");
        ERNE_ASSIGN(const Attribute column, column_of_kind(text.substr(0, sign), is_tag, parameter));
        const std::string value = text.substr(sign + 1);
        ERNE_ASSIGN(
            by_name.try_emplace(column.name, Filter::Form::Any).first->second.parts.emplace_back(),
            value.starts_with('~') ? Filter::matching(column, value.substr(1)) : Filter::among(column, {&value, 1}));
      }
    }
    for (auto& [name, alternatives] : by_name) query_.scan.filter.parts.push_back(std::move(alternatives));
    return {};
  }

  Status read_outputs(std::span<const std::string> words) {
    std::vector<Attribute> columns;
    for (const std::string& word : words) {
      ERNE_ASSIGN(columns.emplace_back(), type_.attribute(word));
    }
    for (const bool is_tag : {true, false}) {
      const std::string_view parameter = is_tag ? "outputTag" : "outputField";
      for (const std::string& name : parameters_.take_all(parameter)) {
        ERNE_ASSIGN(columns.emplace_back(), column_of_kind(name, is_tag, parameter));
      }
    }
    if (!columns.empty()) query_.shown.columns = std::move(columns);
    ERNE_ASSIGN(query_.shown.verbose, parameters_.take_flag("verbose", true));
    return {};
  }

  /// What each `st` names, and whether it descends.
  Result<std::vector<std::pair<std::string, bool>>> sort_terms() {
    std::vector<std::pair<std::string, bool>> terms;
    for (const std::string& text : parameters_.take_all("st")) {
      const size_t sign = text.rfind('=');
      const std::string direction = sign != std::string::npos ? to_lower(text.substr(sign + 1)) : "";
      if (direction != "asc" && direction != "desc")
        return error("syntax", "`st` cannot be {}", quote(text)).with_help("write name=asc or name=desc");
      terms.emplace_back(text.substr(0, sign), direction == "desc");
    }
    return terms;
  }

  Status read_list() {
    ListQuery& list = query_.shape.emplace<ListQuery>();
    ERNE_TRY(read_outputs(parameters_.take_words()));
    ERNE_TRY(read_page(parameters_, type_, false, list));
    ERNE_ASSIGN(const auto terms, sort_terms());
    for (const auto& [name, descending] : terms) {
      ERNE_ASSIGN(Attribute column, name == "timestamp" ? Attribute{name, Attribute::Place::Time, FieldType::Long}
                                                        : type_.attribute(name));
      if (column.type == FieldType::Json) return error("bad-value", "rows cannot be sorted by {}", column.title());
      list.order.push_back({std::move(column), descending});
    }
    return first_ != nullptr ? read_links(list) : Status();
  }

  Status read_links(ListQuery& list) {
    const EntityType& other = *first_->scan.type;
    std::vector<std::string> given = parameters_.take_all("on");
    if (given.empty() && type_.tags && other.tags)
      std::ranges::copy_if(*type_.tags, std::back_inserter(given),
                           [&](const std::string& tag) { return std::ranges::contains(*other.tags, tag); });
    if (given.empty())
      return error("missing-option", "{} and {} declare no tag in common", other.service, type_.service)
          .with_help("name what they are joined by, with on=name");
    for (const std::string& text : given) {
      ListQuery::Link& link = list.links.emplace_back();
      ERNE_ASSIGN(link.first, other.attribute(text.substr(0, text.find('='))));
      ERNE_ASSIGN(link.own, type_.attribute(text.substr(text.find('=') + 1)));
      if (link.first.type == FieldType::Json || link.own.type == FieldType::Json)
        return error("bad-value", "rows cannot be joined by a json field");
    }
    return {};
  }

  /// All of `text`, with one rule of the syntax.
  template <class Rule>
  auto whole(std::string_view text, Rule rule) const -> std::invoke_result_t<Rule, Syntax&> {
    Syntax in(text);
    in.use(query_.scan.type);
    auto parsed = std::invoke(rule, in);
    if (parsed) ERNE_TRY(in.expect_end());
    return parsed;
  }

  Result<std::vector<Attribute>> group_columns(std::string_view parameter) {
    std::vector<Attribute> columns;
    for (const std::string& name : parameters_.take_all(parameter)) {
      ERNE_ASSIGN(columns.emplace_back(), type_.attribute(name));
      ERNE_TRY(check_groupable(columns.back()));
    }
    return columns;
  }

  Status read_groups() {
    GroupQuery& groups = query_.shape.emplace<GroupQuery>();
    Grouping& grouping = groups.grouping;
    ERNE_ASSIGN(grouping.columns, group_columns("gb"));
    groups.labels = parameters_.take_all("function");
    if (groups.labels.empty())
      return error("missing-option", "an aggregation needs a `function`, such as function=count");
    for (const std::string& text : groups.labels) {
      ERNE_ASSIGN(const Function function, whole(text, &Syntax::function));
      groups.outputs.push_back(grouping.place_of(function));
    }
    if (const std::optional<std::string> text = parameters_.take("having")) {
      ERNE_ASSIGN(groups.having, whole(*text, [&](Syntax& in) { return in.having(grouping); }));
    }
    ERNE_ASSIGN(const auto terms, sort_terms());
    for (const auto& [name, descending] : terms) {
      const size_t column = std::ranges::find(grouping.columns, name, &Attribute::name) - grouping.columns.begin();
      const Result<Function> function = whole(name, &Syntax::function);
      const bool is_function = column == grouping.columns.size();
      if (is_function && !function)
        return Error(function.error()).with_help("groups are sorted by a function, or by a name that `gb` has");
      groups.order.push_back({is_function, is_function ? grouping.place_of(*function) : column, descending});
    }
    const bool has_interval = parameters_.has("intervalmin") && !parameters_.has("timeSeries");
    if (has_interval) return error("missing-option", "`intervalmin` needs timeSeries=true");
    return read_series(parameters_, query_.scan, groups);
  }

  Status read_buckets() {
    BucketQuery& buckets = query_.shape.emplace<BucketQuery>();
    ERNE_ASSIGN(buckets.levels, group_columns("BucketField"));
    if (buckets.levels.size() > kMostLevels) return error("too-deep", "buckets have at most {} levels", kMostLevels);
    const auto is_number = [](std::string_view word) { return !word.empty() && (is_digit(word[0]) || word[0] == '-'); };
    const std::vector<std::string> limits = parameters_.take_if(
        [&](const QueryString::Item& item) { return item.value ? item.name == "BucketLimit" : is_number(item.name); });
    for (const std::string& text : limits)
      buckets.limits.push_back(std::max<int64_t>(parse_integer(text).value_or(0), 0));
    if (limits.empty() || limits.size() > buckets.levels.size() + 1 || std::ranges::contains(buckets.limits, 0))
      return error("bad-value", "a bucket query needs from 1 to {} limits, each at least 1", buckets.levels.size() + 1)
          .with_help("the last caps the entities of a bucket, and the others the values of each level");
    buckets.limits.insert(buckets.limits.end() - 1, buckets.levels.size() + 1 - limits.size(), SIZE_MAX);
    return read_outputs(parameters_.take_words());
  }

  QueryString parameters_;
  const EntityType& type_;
  const Query* first_;
  Query query_;
};

Status check_alike(const Query& first, const Query& other, bool joins) {
  if (first.shape.index() != other.shape.index())
    return error("bad-value", "the parts must all be lists, all aggregations or all bucket queries");
  if (const auto* groups = std::get_if<GroupQuery>(&first.shape)) {
    const auto& own = std::get<GroupQuery>(other.shape);
    if (groups->grouping.columns.size() != own.grouping.columns.size() ||
        (!joins && groups->outputs.size() != own.outputs.size()))
      return error("bad-value", "the parts need equal numbers of `gb`{}", joins ? "" : " and of `function`");
  }
  const auto* buckets = std::get_if<BucketQuery>(&first.shape);
  if (joins && buckets != nullptr && buckets->levels.size() != std::get<BucketQuery>(other.shape).levels.size())
    return error("bad-value", "the parts need equal numbers of `BucketField`");
  return {};
}

}  // namespace

Result<Plan> parse_parameter_query(std::string_view target, const ParseContext& context) {
  static const RE2 kPart(R"((?s)(.*?)(\+|\^|%5[Ee])/(\w+\?))", RE2::Latin1);
  std::vector<std::string> texts(1);
  Plan plan;
  std::string_view before;
  std::string_view sign;
  for (std::string_view start; RE2::Consume(&target, kPart, &before, &sign, &start); texts.emplace_back(start)) {
    if (texts.size() > 1 && plan.joins != (sign != "+"))
      return error("syntax", "one URL cannot have both a union and a join");
    plan.joins = sign != "+";
    texts.back() += before;
  }
  texts.back() += target;
  if (texts.size() > kMostParts) return error("too-large", "a query has at most {} parts", kMostParts);
  for (const std::string_view text : texts) {
    const size_t mark = std::min(text.find('?'), text.size());
    ERNE_ASSIGN(TypePtr type, context.find_type(text.substr(0, mark)));
    ERNE_ASSIGN(QueryString parameters, QueryString::parse(text.substr(std::min(mark + 1, text.size()))));
    const Query* first = plan.joins && !plan.parts.empty() ? plan.parts.data() : nullptr;
    ERNE_ASSIGN(Query part, PartParser(std::move(parameters), std::move(type), first).parse(context.now));
    plan.parts.push_back(std::move(part));
    ERNE_TRY(check_alike(plan.parts.front(), plan.parts.back(), plan.joins));
  }
  return plan;
}

}  // namespace erne::store
