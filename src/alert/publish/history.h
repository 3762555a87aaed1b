#pragma once

#include "alert/model/members.h"
#include "store/engine/store.h"

namespace erne::alert {

/// The alerts of the past and what became of them, as entities. Writing one again changes nothing. Any thread may call
/// it.
class History {
 public:
  struct Search {
    /// `alertId`, `policyId`, `siteId` and `severity`, each with the values that it may have.
    std::map<std::string, std::vector<std::string>> tags;
    int64_t start = -store::kFurthestTime;
    int64_t end = store::kFurthestTime;
    /// The id of the alert that the last page ended with.
    std::optional<std::string> after;
    size_t size = 1;
  };

  static Result<History> open(store::Store& store);

  Status keep(std::span<const std::string> alerts) const;
  /// An empty `failure` says that it was delivered.
  Status note_delivery(const Json& alert, std::string_view publishment, int64_t time, std::string_view failure) const;
  /// As Eagle's HBaseStorage does, in the type AlertService.
  Status keep_as_eagle(std::span<const std::string> alerts) const;
  Status sync() const { return store_->sync(); }

  /// The newest first.
  [[nodiscard]] Result<std::vector<Json>> find(const Search& search) const;
  /// Null while nothing is noted.
  [[nodiscard]] Result<Json> delivery(const Json& alert, std::string_view publishment) const;

 private:
  store::Store* store_ = nullptr;
  store::TypePtr alerts_;
  store::TypePtr deliveries_;
};

}  // namespace erne::alert
