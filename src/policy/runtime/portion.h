#pragma once

#include "policy/plan/spreading.h"

namespace erne::policy {

/// Folds one more attribute of a key into the hash of each row. Checkpoints depend on this hash.
void hash_key_column(const Column& column, Rows rows, std::span<uint64_t> hashes);

/// A key falls into one of the key groups, and each part has a range of those.
inline size_t part_of_key(uint64_t hash, size_t parts) { return hash % kKeyGroups * parts / kKeyGroups; }

inline size_t first_key_group(size_t part, size_t parts) { return (part * kKeyGroups + parts - 1) / parts; }

/// Which of the parts of a spread policy a runtime is.
struct Portion {
  const Spreading* spreading = nullptr;
  size_t part = 0;
  size_t parts = 1;
  /// Units without a key live in the first parts, this many.
  size_t homes = 1;
  /// The part that tells the user what befalls all that run beside it.
  size_t speaker = 0;
};

/// Tells which state of one query or partition belongs to a part. Without a key, all does.
class OwnKeys {
 public:
  OwnKeys(const Portion& portion, const Plan& plan, size_t query);

  /// Equal for the same query exactly if its key is. It is 0 without one.
  [[nodiscard]] uint64_t signature() const { return signature_; }

  [[nodiscard]] bool has_row(size_t stream, const Value* row) const;
  /// These take what KeyMaker spelled.
  [[nodiscard]] bool has_group(std::string_view key) const;
  [[nodiscard]] bool has_copy(std::string_view key) const;

 private:
  [[nodiscard]] bool has(const Value* values, std::span<const size_t> positions) const;

  Portion portion_;
  const Spreading::Key* key_ = nullptr;
  std::span<const size_t> group_positions_;
  uint64_t signature_ = 0;
};

}  // namespace erne::policy
