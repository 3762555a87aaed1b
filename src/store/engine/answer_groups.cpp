#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"
#include "store/engine/answer.h"

namespace erne::store {
namespace {

void append_number(std::string& out, long double number) {
  constexpr long double kLargestExact = 0x1p53L;
  if (std::isnan(number)) {
    out += "null";
  } else if (std::abs(number) > kLargestExact && std::abs(number) < 0x1p64L) {
    out += fmt::format("{}", static_cast<Int128>(number));
  } else {
    append_double(out, static_cast<double>(number));
  }
}

std::string_view key_part(std::string_view key, size_t index) {
  for (; index > 0; --index) key.remove_prefix(key.find('\0') + 1);
  return key.substr(0, key.find('\0'));
}

/// One aggregation, from its scan to its groups in their order.
class Aggregation {
 public:
  struct Group {
    std::string_view key;
    size_t place = 0;
  };

  explicit Aggregation(const Query& query)
      : scan_(query.scan),
        query_(std::get<GroupQuery>(query.shape)),
        functions_(query_.grouping.functions),
        groups_(query_.grouping, scan_) {}

  Status run(Store& store, Deadline& deadline) {
    // Only the series that are shown are held, so those are chosen first.
    if (query_.grouping.interval > 0 && !query_.grouping.columns.empty() && (query_.top > 0 || query_.having)) {
      Groups series = std::exchange(groups_, Groups({query_.grouping.columns, functions_}, scan_));
      ERNE_TRY(store.aggregate(scan_, deadline, groups_));
      choose();
      std::vector<std::string> keys;
      for (const Group& group : chosen_) keys.emplace_back(group.key);
      series.reset(std::move(keys));
      groups_ = std::move(series);
    }
    ERNE_TRY(store.aggregate(scan_, deadline, groups_));
    choose();
    return {};
  }

  [[nodiscard]] std::span<const Group> chosen() const { return chosen_; }

  void describe(Answer& answer) const {
    if (const auto [first, last] = groups_.times(); first <= last && scan_.type->time_series) {
      answer.see_time(first);
      answer.see_time(last);
    }
    answer.parts.push_back({chosen_.size(), {}, query_.labels, scan_.start, query_.grouping.interval});
    for (const Attribute& column : query_.grouping.columns) answer.parts.back().key_names.push_back(column.name);
  }

  /// Each with a comma before it, unless a list has just been opened.
  void append_values(std::string& out, size_t place) const {
    for (const size_t function : query_.outputs) {
      if (out.back() != '[') out += ',';
      if (query_.grouping.interval == 0) {
        append_number(out, total(place, function));
        continue;
      }
      out += '[';
      for (size_t step = 0; step < groups_.steps() && out.size() <= kLargestAnswer; ++step) {
        const Partial& partial = groups_.at(place, step, function);
        append_number(out += step > 0 ? "," : "", partial.count > 0 ? partial.result(functions_[function]) : 0);
      }
      out += ']';
    }
  }

  /// The members of the node for `groups`, whose keys agree in `depth` parts.
  void append_tree(std::string& out, std::span<const Group> groups, size_t depth) const {
    out += R"("values":[)";
    for (const size_t function : query_.outputs) {
      Partial all;
      for (const Group& group : groups) gather(all, group.place, function);
      append_number(out += out.back() != '[' ? "," : "", all.result(functions_[function]));
    }
    out += R"(],"children":{)";
    while (depth < query_.grouping.columns.size() && !groups.empty() && out.size() <= kLargestAnswer) {
      const std::string_view text = key_part(groups[0].key, depth);
      const size_t size =
          std::ranges::find_if(groups, [&](const Group& group) { return key_part(group.key, depth) != text; }) -
          groups.begin();
      append_stored_string(out += out.back() != '{' ? "," : "", text);
      append_stored_string(out += R"(:{"key":)", text);
      append_tree(out += ',', groups.first(size), depth + 1);
      out += '}';
      groups = groups.subspan(size);
    }
    out += '}';
  }

 private:
  void gather(Partial& all, size_t place, size_t function) const {
    for (size_t step = 0; step < groups_.steps(); ++step) {
      const Partial& partial = groups_.at(place, step, function);
      all.add(functions_[function].kind, partial.value, partial.count);
      all.rounded_off += partial.rounded_off;
    }
  }

  [[nodiscard]] long double total(size_t place, size_t function) const {
    return totals_[place * functions_.size() + function];
  }

  [[nodiscard]] bool passes(const Having& test, size_t place) const {
    const auto part_passes = [&](const Having& part) { return passes(part, place); };
    if (test.parts.empty()) return holds(test.comparison, total(place, test.function) <=> test.bound);
    return test.needs_all ? std::ranges::all_of(test.parts, part_passes) : std::ranges::any_of(test.parts, part_passes);
  }

  [[nodiscard]] bool is_before(const Group& left, const Group& right) const {
    for (const GroupQuery::Order& term : query_.order) {
      const std::partial_ordering order = term.is_function
                                              ? total(left.place, term.index) <=> total(right.place, term.index)
                                              : key_part(left.key, term.index) <=> key_part(right.key, term.index);
      if (order < 0 || order > 0) return (order < 0) != term.descending;
      const auto is_null = [&](const Group& group) { return std::isnan(total(group.place, term.index)); };
      if (order != 0 && is_null(left) != is_null(right)) return is_null(right);
    }
    return left.key < right.key;
  }

  void choose() {
    totals_.assign(groups_.keys().size() * functions_.size(), 0);
    chosen_.clear();
    for (const auto& [key, place] : groups_.keys()) {
      for (size_t function = 0; function < functions_.size(); ++function) {
        Partial all;
        gather(all, place, function);
        totals_[place * functions_.size() + function] = all.result(functions_[function]);
      }
      if (!query_.having || passes(*query_.having, place)) chosen_.push_back({key, place});
    }
    std::ranges::sort(chosen_, std::bind_front(&Aggregation::is_before, this));
    if (query_.top > 0) chosen_.resize(std::min(chosen_.size(), query_.top));
  }

  const Scan& scan_;
  const GroupQuery& query_;
  const std::vector<Function>& functions_;
  Groups groups_;
  std::vector<long double> totals_;
  std::vector<Group> chosen_;
};

void begin_group(std::string& out, std::string_view key) {
  out += R"({"key":[)";
  for (; !key.empty(); key.remove_prefix(key.find('\0') + 1))
    append_stored_string(out += out.back() != '[' ? "," : "", key_part(key, 0));
  out += R"(],"value":[)";
}

/// The key and the JSON so far of each group that all parts until now have.
using Joined = std::vector<std::pair<std::string, std::string>>;

Status join_groups(Joined& joined, const Aggregation& part, bool is_first) {
  absl::flat_hash_map<std::string_view, size_t> places;
  for (const Aggregation::Group& group : part.chosen()) {
    places[group.key] = group.place;
    if (is_first) begin_group(joined.emplace_back(group.key, "").second, group.key);
  }
  std::erase_if(joined, [&](const auto& group) { return !places.contains(group.first); });
  size_t bytes = 0;
  for (auto& [key, json] : joined) {
    part.append_values(json, places[key]);
    ERNE_TRY(check_size(bytes += json.size()));
  }
  return {};
}

}  // namespace

Result<Answer> answer_groups(Store& store, const Plan& plan, Deadline& deadline) {
  Answer all{.is_joined = plan.joins};
  Joined joined;
  for (const Query& query : plan.parts) {
    Aggregation part(query);
    ERNE_TRY(part.run(store, deadline));
    const bool is_first = &query == plan.parts.data();
    part.describe(all);
    if (plan.joins) {
      ERNE_TRY(join_groups(joined, part, is_first));
    } else if (std::get<GroupQuery>(query.shape).is_tree) {
      part.append_tree(all.next() += '{', part.chosen(), 0);
      ERNE_TRY(check_size((all.elements += '}').size()));
    } else {
      for (const Aggregation::Group& group : part.chosen()) {
        begin_group(all.next(), group.key);
        part.append_values(all.elements, group.place);
        ERNE_TRY(check_size((all.elements += "]}").size()));
      }
    }
  }
  for (const auto& [key, json] : joined) all.next().append(json) += "]}";
  return all;
}

}  // namespace erne::store
