#pragma once

#include <absl/container/flat_hash_map.h>

#include "alert/model/definitions.h"

namespace erne::alert {

/// Remembers which alerts have passed. A `scope` keeps those of one policy or publishment apart from all others.
class Deduplicator {
 public:
  /// An alert of one key more passes each time.
  static constexpr size_t kMostKeys = 1'000'000;

  bool passes(std::string_view scope, const PolicyDefinition::Deduplication& rule, const Json& data, int64_t now);
  /// With a state it fills in the columns `dedupCount`, `dedupFirstOccurrenceTime` and `docId`, where the alert has
  /// them.
  bool passes(std::string_view scope, const Publishment& rule, Json& alert, int64_t now);
  /// Frees memory, and changes no result below kMostKeys.
  void sweep(int64_t now);

  void save(Serializer& out) const;
  void load(Deserializer& in);

 private:
  struct Entry {
    int64_t until = 0;
    std::string state;
    uint64_t count = 0;
    int64_t first_time = 0;
    std::string first_id;
  };

  /// Null if there is no room. One that has run out is as new.
  Entry* entry_of(std::string_view scope, std::span<const std::string> columns, std::string_view left_out,
                  const Json& data, int64_t now);
  static bool passes_interval(Entry* entry, int64_t interval, int64_t now);

  absl::flat_hash_map<std::string, Entry> entries_;
};

}  // namespace erne::alert
