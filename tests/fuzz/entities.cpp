#include "store/query/parse.h"
#include "targets.h"

namespace erne::fuzz {
namespace {

store::ParseContext entity_context() {
  using store::FieldType;
  static const auto kType =
      std::make_shared<const store::EntityType>(store::EntityType{.service = "S",
                                                                  .table = "s",
                                                                  .prefix = "s",
                                                                  .partition = {"site"},
                                                                  .fields = {{"cpu", FieldType::Double},
                                                                             {"used", FieldType::Long},
                                                                             {"size", FieldType::Int},
                                                                             {"note", FieldType::String},
                                                                             {"up", FieldType::Bool},
                                                                             {"more", FieldType::Json}},
                                                                  .indexes = {{"by_host", {"host", "size"}}}});
  return {[](std::string_view service) -> Result<store::TypePtr> {
            if (service.size() != 1) return error(store::kNotFound, "there is no such type");
            return kType;
          },
          1'900'000'000'000};
}

/// A row that passes the filter is where the chosen index says to look.
void try_plan(const Result<store::Plan>& plan) {
  if (!plan) {
    expect_clear(plan.error());
    return;
  }
  for (const store::Query& query : plan->parts) {
    const store::EntityType& type = *query.scan.type;
    const std::array<std::pair<std::string_view, std::string_view>, 2> tags{{{"host", "web1"}, {"site", "x"}}};
    const std::string key = store::make_key(type, "s", 5, tags).value();
    const std::array values{Value::of_real(0.5),         Value::of_integer(INT64_MAX), Value::of_integer(5),
                            Value::of_text("disk full"), Value::of_bool(true),         Value()};
    std::string fields;
    for (size_t field = 0; field < values.size(); ++field)
      store::append_field(fields, type.fields[field].type, values[field]);
    for (const store::Row& row : {store::Row(type, key, fields), store::Row(type, key, "")}) {
      for (const auto& [name, formula] : query.computed) std::ignore = formula.evaluate(row);
      const std::optional<store::IndexLookup> lookup = store::choose_index(type, query.scan.filter);
      if (!query.scan.filter.admits(row) || !lookup) continue;
      const std::string token = store::index_token(store::index_columns(type, lookup->index), row);
      ERNE_CHECK(std::ranges::any_of(lookup->tokens, [&](const std::string& own) { return token.starts_with(own); }));
    }
  }
}

}  // namespace

/// The query on the first line, and the other parameters on the second.
void bracket_query(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  Result<QueryString> parameters = QueryString::parse(
      fmt::format("query={}&{}", url_encoded(input.substr(0, end)), input.substr(std::min(end + 1, input.size()))));
  if (!parameters) {
    expect_clear(parameters.error());
    return;
  }
  try_plan(store::parse_bracket_query(*parameters, entity_context()));
}

void parameter_query(std::string_view input) { try_plan(store::parse_parameter_query(input, entity_context())); }

}  // namespace erne::fuzz
