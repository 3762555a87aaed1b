#pragma once

#include "alert/live/deduplicator.h"
#include "alert/live/policy_set.h"
#include "alert/live/record.h"

namespace erne::alert {

/// Where alerts go.
class Outlets {
 public:
  /// Rises from one alert to the next, and is the same in a replay.
  using Place = std::tuple<int64_t, uint64_t, uint64_t>;

  virtual ~Outlets() = default;
  /// A publishment has come, changed or gone.
  virtual void change(const Change& publishment) = 0;
  virtual void publish(const std::string& publishment, const Json& alert, Place place) = 0;
  /// Each alert once, with what became of it at each publishment.
  virtual void keep(const Json& alert, Place place) = 0;
};

/// The definitions, the state of all policies, and what has been de-duplicated. It reads no clock and no file, so the
/// same records give the same alerts, with the same ids.
class Machine {
 public:
  /// Alerts that were held back, since the server started.
  struct Withheld {
    uint64_t duplicates = 0;
    uint64_t silenced = 0;
  };

  /// `instance` tells the ids of one data directory from those of all others.
  Machine(uint64_t instance, size_t state_cap, Outlets& outlets);

  /// With `edited`, the record's edits have been made already, to a copy of `catalog()`.
  void apply(Record record, std::optional<std::pair<Catalog, std::vector<Change>>> edited = std::nullopt);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const PolicySet& policies() const { return policies_; }
  [[nodiscard]] uint64_t next_number() const { return number_ + 1; }
  /// Empty if it has sent nothing.
  [[nodiscard]] std::string position_of(std::string_view producer) const;
  [[nodiscard]] size_t producers() const { return producers_.size(); }
  /// The producer that reads a data source's topic.
  static std::string producer_of(const Document& source);
  [[nodiscard]] Withheld withheld(Section section, const std::string& id) const;

  std::string snapshot();
  /// Into a new one.
  Status restore(std::string_view state);

 private:
  void follow(Catalog next, std::span<const Change> changes);
  void raise(const Firing& firing);
  void route(Json& alert, bool is_silenced, bool is_deduplicated);
  [[nodiscard]] Outlets::Place place() const { return {policies_.now(), number_, ordinal_}; }
  [[nodiscard]] RulePtr enabled_rule(std::string_view name) const;

  uint64_t instance_;
  Outlets& outlets_;
  Catalog catalog_;
  PolicySet policies_;
  Deduplicator deduplicator_;
  uint64_t number_ = 0;
  /// Counts the firings of one millisecond.
  uint64_t ordinal_ = 0;
  /// The position of each, and when it was last heard of.
  std::map<std::string, std::pair<std::string, int64_t>, std::less<>> producers_;
  /// By the names of their policies. It is made when it is needed.
  std::optional<std::multimap<std::string, DocumentPtr, std::less<>>> subscribers_;
  std::map<std::pair<Section, std::string>, Withheld> withheld_;
};

}  // namespace erne::alert
