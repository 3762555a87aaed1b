#include <algorithm>

#include "base/text.h"
#include "store/engine/answer.h"

namespace erne::store {
namespace {

/// A leaf has entities, and any other has children.
struct Bucket {
  std::map<std::string, Bucket> children;
  Answer entities;
};

Result<Bucket> fill_buckets(Store& store, const Query& query, Deadline& deadline, size_t& bytes) {
  const auto& shape = std::get<BucketQuery>(query.shape);
  Bucket root;
  std::string text;
  ERNE_TRY(store.list(query.scan, std::nullopt, SIZE_MAX, deadline, [&](const Row& row) {
    Bucket* bucket = &root;
    for (size_t level = 0; level < shape.levels.size(); ++level) {
      text.clear();
      append_group_text(text, shape.levels[level].type, row.get(shape.levels[level]));
      const bool is_new = !bucket->children.contains(text);
      if (is_new && bucket->children.size() == shape.limits[level]) return true;
      if (is_new) bytes += sizeof(Bucket) + text.size();
      bucket = &bucket->children[text];
    }
    Answer& leaf = bucket->entities;
    const size_t before = leaf.elements.size();
    if (leaf.count < shape.limits.back()) append_entity(leaf.next(), query, row, leaf);
    bytes += leaf.elements.size() - before;
    return bytes <= kLargestAnswer;
  }));
  ERNE_TRY(check_size(bytes));
  return root;
}

/// The paths that all of `buckets` have. Returns whether there is any.
bool append_buckets(std::string& out, std::span<const Bucket* const> buckets, Answer& answer) {
  if (buckets[0]->entities.count > 0) {
    std::vector<std::string> lists;
    for (const Bucket* bucket : buckets) {
      const Answer& leaf = bucket->entities;
      lists.push_back("[" + leaf.elements + "]");
      if (leaf.first_time > leaf.last_time) continue;
      answer.see_time(leaf.first_time);
      answer.see_time(leaf.last_time);
    }
    out += lists.size() == 1 ? lists[0] : "[" + join(lists, ",") + "]";
    return true;
  }
  const size_t empty = (out += '{').size();
  for (const auto& [text, unused] : buckets[0]->children) {
    std::vector<const Bucket*> children;
    for (const Bucket* bucket : buckets) {
      if (const auto child = bucket->children.find(text); child != bucket->children.end())
        children.push_back(&child->second);
    }
    const size_t before = out.size();
    append_stored_string(out += before > empty ? "," : "", text);
    if (children.size() < buckets.size() || !append_buckets(out += ':', children, answer)) out.resize(before);
  }
  return (out += '}').size() > empty + 1;
}

}  // namespace

Result<Answer> answer_buckets(Store& store, const Plan& plan, Deadline& deadline) {
  std::vector<Bucket> trees(plan.parts.size());
  std::vector<const Bucket*> roots;
  size_t bytes = 0;
  for (size_t part = 0; part < trees.size(); ++part) {
    ERNE_ASSIGN(trees[part], fill_buckets(store, plan.parts[part], deadline, bytes));
    roots.push_back(&trees[part]);
  }
  Answer all;
  const size_t together = plan.joins ? roots.size() : 1;
  for (size_t first = 0; first < roots.size(); first += together)
    append_buckets(all.next(), std::span(roots).subspan(first, together), all);
  return all;
}

}  // namespace erne::store
