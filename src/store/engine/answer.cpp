#include "store/engine/answer.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::store {
namespace {

/// One page of a list that has a sort. It keeps only the rows that may still be on it.
class SortedPage {
 public:
  explicit SortedPage(const Query& query)
      : query_(query), list_(std::get<ListQuery>(query.shape)), left_(*query.scan.type), right_(left_) {}

  /// It has a row too many if more follow.
  Result<std::vector<StoredRow>> read(Store& store, Deadline& deadline) {
    const Scan& scan = query_.scan;
    ERNE_ASSIGN(const std::vector<StoredRow> found,
                list_.after ? store.get(*scan.type, {&*list_.after, 1}) : std::vector<StoredRow>());
    std::optional<Row> after;
    if (!found.empty()) after.emplace(*scan.type, found[0].key, found[0].fields);
    const bool has_place = after && after->prefix() == scan.prefix && after->time() >= scan.start &&
                           after->time() < scan.end && scan.filter.admits(*after);
    if (list_.after && !has_place)
      return error("bad-value", "the row of `startRowkey` is not in this result, so it has no place in its order");
    const auto by_order = [&](const StoredRow& left, const StoredRow& right) {
      left_.load(left.key, left.fields);
      right_.load(right.key, right.fields);
      return is_before(left_, right_);
    };
    std::vector<StoredRow> heap;
    size_t bytes = 0;
    ERNE_TRY(store.sweep(scan, deadline, [&](const Row& row) {
      if (after && !is_before(*after, row)) return true;
      if (heap.size() > list_.page_size) {
        right_.load(heap[0].key, heap[0].fields);
        if (!is_before(row, right_)) return true;
        bytes -= heap[0].fields.size();
        std::ranges::pop_heap(heap, by_order);
        heap.pop_back();
      }
      bytes += heap.emplace_back(std::string(row.key()), std::string(row.fields())).fields.size();
      std::ranges::push_heap(heap, by_order);
      return bytes <= kLargestAnswer;
    }));
    ERNE_TRY(check_size(bytes));
    std::ranges::sort_heap(heap, by_order);
    return heap;
  }

 private:
  [[nodiscard]] bool is_before(const Row& left, const Row& right) const {
    for (const auto& [column, descending] : list_.order) {
      const Value first = left.get(column);
      const Value second = right.get(column);
      if (first.is_null() != second.is_null()) return second.is_null();
      const std::weak_ordering order =
          first.is_null() ? std::weak_ordering::equivalent : compare(column.type, first, second);
      if (order != 0) return (order < 0) != descending;
    }
    return is_listed_before(left, right);
  }

  const Query& query_;
  const ListQuery& list_;
  Row left_;
  Row right_;
};

/// Gives each row of the page to `take`, which returns the bytes held so far. The result is Answer::next_key.
Result<std::optional<std::string>> read_list(Store& store, const Query& query, Deadline& deadline,
                                             const std::function<size_t(const Row&)>& take) {
  const auto& list = std::get<ListQuery>(query.shape);
  size_t rows = 0;
  size_t bytes = 0;
  std::string last;
  const auto visit = [&](const Row& row) {
    if (++rows > list.page_size) return false;
    if (rows == list.page_size) last = row.key();
    bytes = take(row);
    return bytes <= kLargestAnswer;
  };
  if (list.order.empty()) {
    ERNE_TRY(store.list(query.scan, list.after, list.page_size + 1, deadline, visit));
  } else {
    ERNE_ASSIGN(const std::vector<StoredRow> page, SortedPage(query).read(store, deadline));
    for (const StoredRow& row : page) {
      if (!visit(Row(*query.scan.type, row.key, row.fields))) break;
    }
  }
  ERNE_TRY(check_size(bytes));
  return rows > list.page_size ? std::optional(last) : std::nullopt;
}

Result<Answer> answer_lists(Store& store, const Plan& plan, Deadline& deadline) {
  Answer all;
  absl::flat_hash_set<std::pair<uint32_t, std::string>> delivered;
  for (const Query& query : plan.parts) {
    ERNE_ASSIGN(all.next_key, read_list(store, query, deadline, [&](const Row& row) {
                  if (plan.parts.size() == 1 || delivered.emplace(row.type().number, row.key()).second)
                    append_entity(all.next(), query, row, all);
                  return all.elements.size();
                }));
    if (plan.parts.size() > 1 && std::exchange(all.next_key, std::nullopt)) all.is_cut_short = true;
  }
  return all;
}

/// Nothing if a column is absent.
std::optional<std::string> join_key(const Row& row, const Query& later, Attribute ListQuery::Link::* side) {
  std::string key;
  for (const ListQuery::Link& link : std::get<ListQuery>(later.shape).links) {
    const Value value = row.get(link.*side);
    if (value.is_null()) return std::nullopt;
    append_group_text(key, (link.*side).type, value);
    key += '\0';
  }
  return key;
}

class ListJoin {
 public:
  explicit ListJoin(const Plan& plan) : plan_(plan), by_key_(plan.parts.size()) {}

  Result<Answer> run(Store& store, Deadline& deadline) {
    size_t bytes = 0;
    for (size_t part = 1; part < plan_.parts.size(); ++part) {
      ERNE_TRY(read_part(store, part, deadline, [&](const Row& row) {
        const std::optional<std::string> key = join_key(row, plan_.parts[part], &ListQuery::Link::own);
        if (key) bytes += key->size() + by_key_[part][*key].emplace_back(rendered(part, row)).elements.size();
        return bytes;
      }));
    }
    ERNE_TRY(read_part(store, 0, deadline, [&](const Row& row) {
      std::vector<std::span<const Answer>> matches(1);
      for (size_t part = 1; part < plan_.parts.size(); ++part) {
        const std::optional<std::string> key = join_key(row, plan_.parts[part], &ListQuery::Link::first);
        const auto found = key ? by_key_[part].find(*key) : by_key_[part].end();
        if (found == by_key_[part].end()) return all_.elements.size();
        matches.emplace_back(found->second);
      }
      const Answer own = rendered(0, row);
      matches[0] = {&own, 1};
      combine(matches, "");
      return all_.elements.size();
    }));
    if (all_.count <= kLargestPage) return std::move(all_);
    return error("too-large", "this join has more than {} results", with_commas(kLargestPage))
        .with_help("narrow its parts, or join them by more");
  }

 private:
  Status read_part(Store& store, size_t part, Deadline& deadline, const std::function<size_t(const Row&)>& take) {
    ERNE_ASSIGN(const std::optional<std::string> next_key, read_list(store, plan_.parts[part], deadline, take));
    all_.is_cut_short = all_.is_cut_short || next_key;
    return {};
  }

  [[nodiscard]] Answer rendered(size_t part, const Row& row) const {
    Answer one;
    append_entity(one.next(), plan_.parts[part], row, one);
    return one;
  }

  void combine(std::span<const std::span<const Answer>> matches, const std::string& so_far) {
    if (matches.empty()) {
      all_.next().append(so_far) += ']';
      return;
    }
    for (const Answer& entity : matches[0]) {
      if (all_.count > kLargestPage || all_.elements.size() > kLargestAnswer) return;
      if (entity.first_time <= entity.last_time) all_.see_time(entity.first_time);
      combine(matches.subspan(1), so_far + (so_far.empty() ? '[' : ',') + entity.elements);
    }
  }

  const Plan& plan_;
  std::vector<absl::flat_hash_map<std::string, std::vector<Answer>>> by_key_;
  Answer all_;
};

}  // namespace

Status check_size(size_t bytes) {
  if (bytes <= kLargestAnswer) return {};
  return error("too-large", "the answer would be larger than 128 MiB")
      .with_help("ask for fewer rows, groups or columns");
}

void append_entity(std::string& out, const Query& query, const Row& row, Answer& answer) {
  begin_entity(out, row, query.shown);
  for (const auto& [label, formula] : query.computed) {
    append_json_string(out += &label == &query.computed[0].first ? R"(,"exp":{)" : ",", label);
    const double value = formula.evaluate(row);
    std::isnan(value) ? void(out += ":null") : append_double(out += ':', value);
  }
  out += query.computed.empty() ? "}" : "}}";
  if (row.type().time_series) answer.see_time(row.time());
}

Result<Answer> answer(Store& store, const Plan& plan) {
  Deadline deadline = store.deadline();
  if (std::holds_alternative<GroupQuery>(plan.parts[0].shape)) return answer_groups(store, plan, deadline);
  if (std::holds_alternative<BucketQuery>(plan.parts[0].shape)) return answer_buckets(store, plan, deadline);
  return plan.joins ? ListJoin(plan).run(store, deadline) : answer_lists(store, plan, deadline);
}

}  // namespace erne::store
