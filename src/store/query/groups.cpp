#include "store/query/groups.h"

#include "base/text.h"
#include "data/number_text.h"

namespace erne::store {

long double Partial::result(const Function& function) const {
  if (function.kind == Function::Kind::Count) return count;
  if (count == 0) return function.kind == Function::Kind::Sum ? 0 : NAN;
  const long double whole = value + rounded_off;
  if (function.kind != Function::Kind::Average && function.reads_integers()) return whole;
  // What is compared and sorted is what is shown.
  const auto shown = static_cast<double>(function.kind == Function::Kind::Average ? whole / count : whole);
  return std::isfinite(shown) ? shown : NAN;
}

Groups::Groups(Grouping grouping, const Scan& scan) : grouping_(std::move(grouping)), start_(scan.start) {
  if (const int64_t interval = grouping_.interval; interval > 0)
    steps_ = static_cast<size_t>((Int128{scan.end} - scan.start + interval - 1) / interval);
}

bool Groups::make(std::string_view key) {
  const size_t partials = partials_.size() + steps_ * grouping_.functions.size();
  key_bytes_ += key.size();
  is_full_ = is_full_ || places_.size() == kMostGroups || partials > kMostPartials || key_bytes_ > kMostKeyBytes;
  if (is_full_) return false;
  places_.emplace(key, places_.size());
  partials_.resize(partials);
  return true;
}

bool Groups::find(std::string_view key, int64_t time, Partial*& partials) {
  partials = nullptr;
  const auto found = places_.find(key);
  const size_t group = found != places_.end() ? found->second : places_.size();
  if (group == places_.size() && (only_ || !make(key))) return !is_full_;
  const size_t step = grouping_.interval > 0 ? (static_cast<uint64_t>(time) - start_) / grouping_.interval : 0;
  partials = &partials_[(group * steps_ + step) * grouping_.functions.size()];
  return true;
}

bool Groups::add(const Row& row) {
  key_.clear();
  for (const Attribute& column : grouping_.columns) {
    append_group_text(key_, column.type, row.get(column));
    key_ += '\0';
  }
  const int64_t time = row.time();
  see_time(time);
  Partial* partial = nullptr;
  if (!find(key_, time, partial) || partial == nullptr) return !is_full_;
  for (const Function& function : grouping_.functions) {
    if (function.kind == Function::Kind::Count) {
      ++partial->count;
    } else if (function.reads_integers()) {
      const Value value = row.field(function.operand.column.index);
      if (!value.is_null()) partial->add(function.kind, value.integer());
    } else if (const double value = function.operand.evaluate(row); !std::isnan(value)) {
      partial->add(function.kind, value);
    }
    ++partial;
  }
  return true;
}

void Groups::reset(std::optional<std::vector<std::string>> keys) {
  only_ = std::move(keys);
  places_.clear();
  partials_.clear();
  key_bytes_ = 0;
  is_full_ = false;
  for (const std::string& key : only_ ? *only_ : std::span<const std::string>()) make(key);
}

Status Groups::status() const {
  if (!is_full_) return {};
  return error("too-large", "this query has more than {} groups, {} numbers, or 256 MiB of keys",
               with_commas(kMostGroups), with_commas(kMostPartials))
      .with_help(steps_ > 1 ? "raise `intervalmin`, or keep some groups with `top`"
                            : "narrow the filter or the time range");
}

}  // namespace erne::store
