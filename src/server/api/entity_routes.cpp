#include "base/text.h"
#include "config/json.h"
#include "server/api/routes.h"
#include "store/engine/answer.h"

namespace erne::server {
namespace {

using store::Answer;
using store::Mutation;
using store::TypePtr;

/// Adds the mutations that one item of a body stands for.
using ItemReader = std::function<Status(const store::EntityType&, const config::Node&, std::vector<Mutation>&)>;

ItemReader entities_to(Mutation::Kind kind) {
  return [kind](const store::EntityType& type, const config::Node& item, std::vector<Mutation>& out) {
    return store::read_entity(type, item, kind, out);
  };
}

enum class Envelope : uint8_t { Read, Flat, Written };

Answer answer_of_keys(std::span<const std::string> keys) {
  Answer all;
  for (const std::string& key : keys) all.next().append("\"").append(store::key_text(key)) += '"';
  return all;
}

std::string members_of(const Answer::Part& part) {
  return fmt::format(
      R"("keyNames":{},"valueNames":{}{})", json_strings(part.key_names), json_strings(part.value_names),
      part.interval > 0 ? fmt::format(R"(,"seriesStart":{},"seriesInterval":{})", part.start, part.interval) : "");
}

Reply enveloped(Answer answer, Envelope envelope, std::chrono::steady_clock::time_point begun) {
  std::string meta = fmt::format(R"("totalResults":{},"elapsedms":{})", answer.count,
                                 std::chrono::floor<Milliseconds>(std::chrono::steady_clock::now() - begun).count());
  const bool has_times = answer.first_time <= answer.last_time;
  if (envelope != Envelope::Written)
    meta += fmt::format(R"(,"firstTimestamp":{},"lastTimestamp":{})", has_times ? answer.first_time : 0,
                        has_times ? answer.last_time : 0);
  if (answer.next_key) meta += fmt::format(R"(,"nextRowkey":"{}")", store::key_text(*answer.next_key));
  if (answer.is_cut_short) meta += R"(,"cutShort":true)";
  if (!answer.parts.empty()) {
    Answer::Part whole = answer.parts[0];
    std::vector<std::string> parts;
    for (const Answer::Part& part : answer.parts) {
      if (answer.is_joined && !parts.empty())
        std::ranges::copy(part.value_names, std::back_inserter(whole.value_names));
      parts.push_back(fmt::format(R"({{"results":{},{}}})", part.count, members_of(part)));
    }
    meta += "," + members_of(whole);
    if (parts.size() > 1) meta += fmt::format(R"(,"{}":[{}])", answer.is_joined ? "join" : "union", join(parts, ","));
  }
  answer.elements.insert(
      0, fmt::format(R"({{"success":true,{},"obj":[)", envelope == Envelope::Flat ? meta : R"("meta":{)" + meta + "}"));
  return {std::move(answer.elements += "]}")};
}

class EntityRoutes {
 public:
  explicit EntityRoutes(store::Store& store) : store_(store) {}

  Result<Answer> types(Request& /*request*/) const {
    Answer all;
    for (const TypePtr& type : store_.types()) all.next() += type->to_json();
    return all;
  }

  Result<Answer> declare(Request& request) const {
    ERNE_ASSIGN(const store::EntityType declared,
                config::parse_json(request.body).and_then(store::EntityType::from_json));
    ERNE_ASSIGN(const TypePtr type, store_.declare(declared));
    return Answer{type->to_json(), 1};
  }

  Result<Answer> bracket_query(Request& request) const {
    ERNE_ASSIGN(const store::Plan plan, store::parse_bracket_query(request.parameters, store_.parse_context()));
    return store::answer(store_, plan);
  }

  Result<Answer> parameter_query(Request& request) const {
    ERNE_ASSIGN(const store::Plan plan,
                store::parse_parameter_query(request.argument + "?" + request.query, store_.parse_context()));
    return store::answer(store_, plan);
  }

  Result<Answer> write(Request& request) const {
    return write_to(request, request.parameters.take("serviceName").value_or(""));
  }

  Result<Answer> change(Request& request) const {
    return write_to(request, request.parameters.take("serviceName").value_or(""), store::read_change);
  }

  Result<Reply> write_metrics(Request& request) const {
    ERNE_ASSIGN(const Answer keys, write_to(request, store::kMetricService));
    return Reply{fmt::format(R"({{"success":true,"encodedRowkeys":[{}]}})", keys.elements)};
  }

  Result<Answer> delete_matches(Request& request) const {
    ERNE_ASSIGN(const store::Plan plan, store::parse_bracket_query(request.parameters, store_.parse_context(), true));
    return deleted(store_.remove(plan.parts[0]));
  }

  Result<Answer> delete_named(Request& request) const {
    ERNE_ASSIGN(const TypePtr type, named_type(request.parameters.take("serviceName").value_or("")));
    ERNE_ASSIGN(const bool by_key, request.parameters.take_flag("byId", false));
    ERNE_ASSIGN(std::vector<std::string> keys, by_key ? keys_in(request) : std::vector<std::string>());
    std::vector<Mutation> mutations;
    if (!by_key) ERNE_TRY(entities_in(request, *type, entities_to(Mutation::Kind::Remove), mutations));
    for (Mutation& mutation : mutations) keys.push_back(std::move(mutation.key));
    return deleted(store_.remove(*type, keys));
  }

  Result<Answer> one_by_key(Request& request) const {
    ERNE_ASSIGN(const TypePtr type, named_type(request.parameters.take("serviceName").value_or("")));
    ERNE_ASSIGN(const std::string key, required(request, "value").and_then(store::parse_key));
    return only(look_up({{type}}, {&key, 1}));
  }

  Result<Answer> many_by_key(Request& request) const {
    ERNE_ASSIGN(const TypePtr type, named_type(request.parameters.take("serviceName").value_or("")));
    ERNE_ASSIGN(const std::vector<std::string> keys, keys_in(request));
    return look_up({{type}}, keys);
  }

  Result<Answer> by_key_in_table(Request& request) const {
    ERNE_ASSIGN(const std::string key, required(request, "key").and_then(store::parse_key));
    ERNE_ASSIGN(const std::string table, required(request, "table"));
    ERNE_ASSIGN(const std::string family, required(request, "cf"));
    ERNE_ASSIGN(const bool shows_all, request.parameters.take_flag("all", false));
    std::vector<std::string> names = request.parameters.take_all("Field");
    std::ranges::move(request.parameters.take_all("field"), std::back_inserter(names));
    ERNE_TRY(request.parameters.finish());
    if (shows_all != names.empty()) return error("missing-option", "give either all=true, or one or more Field=name");
    for (const TypePtr& type : store_.types()) {
      if (type->table != table || type->family != family || !is_key_of(*type, key)) continue;
      store::Query query{{type}};
      if (!shows_all) query.shown.columns.emplace();
      for (const std::string& name : names) {
        ERNE_ASSIGN(query.shown.columns->emplace_back(), type->attribute(name));
      }
      return only(look_up(query, {&key, 1}));
    }
    return only(Answer());
  }

 private:
  static Result<std::string> required(Request& request, std::string_view name) {
    std::string value = request.parameters.take(name).value_or("");
    return !value.empty() ? Result<std::string>(std::move(value)) : error("missing-option", "`{}` is missing", name);
  }

  static Result<Answer> only(Result<Answer> found) {
    return found && found->count == 0 ? error(store::kNotFound, "there is no entity with this rowkey")
                                      : std::move(found);
  }

  static Result<config::Node> items_in(const Request& request) {
    const Request::Part* file = request.part("file");
    if (file == nullptr && !request.parts.empty())
      return error("missing-option", "a multipart body needs the field `file`");
    ERNE_ASSIGN(config::Node all, config::parse_json(file != nullptr ? file->content : request.body));
    if (!all.is_list())
      return error("bad-value", "the body must be a JSON array").with_help("put even one entity in [ ]");
    return all;
  }

  static Result<std::vector<std::string>> keys_in(const Request& request) {
    ERNE_ASSIGN(const config::Node all, items_in(request));
    std::vector<std::string> keys;
    for (const config::Node& item : all.items) {
      if (item.form != config::Node::Form::String)
        return error("bad-value", "item {} is not a rowkey in quotes", keys.size() + 1);
      ERNE_ASSIGN(keys.emplace_back(), store::parse_key(item.text));
    }
    return keys;
  }

  /// Gives the first key of each entity.
  static Result<std::vector<std::string>> entities_in(const Request& request, const store::EntityType& type,
                                                      const ItemReader& read_item, std::vector<Mutation>& mutations) {
    ERNE_ASSIGN(const config::Node all, items_in(request));
    std::vector<std::string> keys;
    size_t bytes = 0;
    for (const config::Node& item : all.items) {
      const size_t first = mutations.size();
      if (Status read = read_item(type, item, mutations); !read) {
        read.error().message.insert(0, fmt::format("entity {}: ", keys.size() + 1));
        return std::move(read.error());
      }
      bytes += (keys.emplace_back(mutations[first].key).size() + mutations[first].fields.size()) *
               (mutations.size() - first);
      if (bytes > store::kLargestAnswer)
        return error("too-large", "these entities take more than 128 MiB").with_help("send them in parts");
    }
    return keys;
  }

  [[nodiscard]] Result<TypePtr> named_type(std::string_view service) const {
    if (service.empty()) return error("missing-option", "`serviceName` is missing");
    return store_.find_type(service).transform_error([](Error cause) {
      cause.code = "unknown-service";
      return cause;
    });
  }

  [[nodiscard]] Result<Answer> write_to(const Request& request, std::string_view service,
                                        const ItemReader& read_item = entities_to(Mutation::Kind::Merge)) const {
    ERNE_ASSIGN(const TypePtr type, named_type(service));
    std::vector<Mutation> mutations;
    ERNE_ASSIGN(const std::vector<std::string> keys, entities_in(request, *type, read_item, mutations));
    ERNE_TRY(store_.write(*type, mutations));
    ERNE_TRY(store_.sync());
    return answer_of_keys(keys);
  }

  [[nodiscard]] Result<Answer> deleted(Result<std::vector<std::string>> keys) const {
    if (keys) ERNE_TRY(store_.sync());
    return std::move(keys).transform(answer_of_keys);
  }

  [[nodiscard]] Result<Answer> look_up(const store::Query& query, std::span<const std::string> keys) const {
    if (keys.size() > store::kLargestPage)
      return error("too-large", "one request reads at most {} keys", with_commas(store::kLargestPage));
    ERNE_ASSIGN(const std::vector<store::StoredRow> rows, store_.get(*query.scan.type, keys));
    Answer all;
    for (const store::StoredRow& row : rows) {
      append_entity(all.next(), query, store::Row(*query.scan.type, row.key, row.fields), all);
      ERNE_TRY(store::check_size(all.elements.size()));
    }
    return all;
  }

  store::Store& store_;
};

}  // namespace

void add_entity_routes(Router& router, store::Store& store) {
  using enum Access;
  using Parameters = std::vector<Route::Parameter>;
  const EntityRoutes routes(store);
  const auto by = [&](auto method, Envelope envelope = Envelope::Read) {
    return [=](Request& request) {
      const auto begun = std::chrono::steady_clock::now();
      return (routes.*method)(request).transform(
          [&](Answer answer) { return enveloped(std::move(answer), envelope, begun); });
    };
  };
  const Parameters common{
      {"startTime", "Milliseconds since 1970, or `yyyy-MM-dd HH:mm:ss` in UTC. Without it, 30 days before the end."},
      {"endTime", "The first time that is too late. Without it, now."},
      {"metricName", "Which metric a query of GenericMetricService reads."},
      {"pageSize", "The most entities: 10,000 unless it is given, and up to 100,000."},
      {"startRowkey", "Go on after this row."},
      {"timeSeries", "`true` turns an aggregate into series."},
      {"intervalmin", "The minutes of their buckets."},
      {"top", "Keep the first so many groups."},
      {"verbose", "`false` leaves out `prefix` and `encodedRowkey`."}};
  const auto with_common = [&](Parameters own) {
    std::ranges::copy(common, std::back_inserter(own));
    return own;
  };
  const Parameters bracket =
      with_common({{"query", "Such as `Host[@site=\"a\"]{*}`."},
                   {"treeAgg", "`true` gives totals for each level of groups."},
                   {"filterIfMissing", "`true` makes a row without a column fail every test of it."},
                   {"parallel", "It has no effect."}});
  const Parameters named = with_common({{"tagNameValue", "`name=value` or `name=~pattern`."},
                                        {"fieldNameValue", "The same for a field."},
                                        {"outputTag", "A tag to show. A bare name does too."},
                                        {"outputField", "A field to show."},
                                        {"st", "`name=asc` or `name=desc`."},
                                        {"gb", "A column to group by."},
                                        {"function", "Such as `avg(cpu)`."},
                                        {"having", "A condition on functions."},
                                        {"BucketField", "A column to nest by."},
                                        {"BucketLimit", "A limit of a bucket query. A bare number is one too."},
                                        {"on", "What a later part of a join is joined by."}});
  const Route::Parameter service{"serviceName", "The type."};
  router.add({"GET",
              "/rest/entity-types",
              Read,
              "The declarations of all types.",
              "Envelope",
              "",
              {},
              false,
              by(&EntityRoutes::types, Envelope::Written)});
  router.add({"POST",
              "/rest/entity-types",
              Write,
              "Declares a type.",
              "Envelope",
              "EntityType",
              {},
              false,
              by(&EntityRoutes::declare, Envelope::Written)});
  router.add({"GET", "/rest/entities", Read, "A query in the bracket grammar.", "Envelope", "", bracket, true,
              by(&EntityRoutes::bracket_query)});
  for (const std::string_view method : {"POST", "PUT"})
    router.add({method,
                "/rest/entities",
                Write,
                "Inserts or updates entities, all or none, and gives their keys.",
                "Envelope",
                "Entity[]",
                {service},
                false,
                by(&EntityRoutes::write, Envelope::Written)});
  router.add({"POST",
              "/rest/entities/changes",
              Write,
              "Merges, replaces and removes entities in their order, all or none.",
              "Envelope",
              "Change[]",
              {service},
              false,
              by(&EntityRoutes::change, Envelope::Written)});
  router.add({"DELETE", "/rest/entities", Write, "Deletes what a list query finds.", "Envelope", "", bracket, true,
              by(&EntityRoutes::delete_matches, Envelope::Written)});
  router.add({"POST",
              "/rest/entities/delete",
              Write,
              "Deletes entities by their identity, or by their keys.",
              "Envelope",
              "EntityOrKey[]",
              {service, {"byId", "`true` if the body has keys."}},
              false,
              by(&EntityRoutes::delete_named, Envelope::Written)});
  router.add({"GET",
              "/rest/entities/rowkey",
              Read,
              "One entity by its key.",
              "Envelope",
              "",
              {service, {"value", "The key."}},
              false,
              by(&EntityRoutes::one_by_key)});
  router.add({"POST",
              "/rest/entities/rowkey",
              Read,
              "Entities by their keys.",
              "Envelope",
              "Key[]",
              {service},
              false,
              by(&EntityRoutes::many_by_key)});
  router.add({"GET", "/rest/list", Read, "As GET /rest/entities, with the members of `meta` at the top.",
              "FlatEnvelope", "", bracket, true, by(&EntityRoutes::bracket_query, Envelope::Flat)});
  router.add({"POST",
              "/rest/metric",
              Write,
              "Writes metrics.",
              "MetricKeys",
              "Entity[]",
              {},
              false,
              std::bind_front(&EntityRoutes::write_metrics, routes)});
  router.add({"GET",
              "/rest/rowkey",
              Read,
              "One entity by its key and its table.",
              "Envelope",
              "",
              {{"key", "The key."},
               {"table", "The table."},
               {"cf", "The column family."},
               {"all", "`true` shows all."},
               {"Field", "Or a tag or a field to show."}},
              true,
              by(&EntityRoutes::by_key_in_table)});
  router.add({"GET", "/rest/{service}", Read, "A query in the parameter grammar, perhaps a union or a join.",
              "Envelope", "", named, true, by(&EntityRoutes::parameter_query)});
}

}  // namespace erne::server
