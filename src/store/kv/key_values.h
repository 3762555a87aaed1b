#pragma once

#include <filesystem>

#include "store/query/backend.h"

namespace erne::store {

/// An ordered store of bytes, which knows nothing of entities. Any thread may call it.
class KeyValues {
 public:
  /// Each has keys of its own.
  using Space = uint32_t;

  struct Write {
    Space space = 0;
    std::string_view key;
    /// Nothing removes the key.
    std::optional<std::string_view> value;
  };

  /// The content at one moment, for one thread.
  class Snapshot {
   public:
    /// Returns whether to go on. It may call `get`, and not `read`.
    using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

    virtual ~Snapshot() = default;

    /// The keys from `from` on that are below `to`, in ascending order. An empty `to` sets no bound.
    virtual Status read(Space space, std::string_view from, std::string_view to, const Visitor& visit) = 0;
    virtual Result<std::optional<std::string>> get(Space space, std::string_view key) = 0;
  };

  virtual ~KeyValues() = default;

  virtual std::unique_ptr<Snapshot> snapshot() = 0;
  /// All or nothing, in this order.
  virtual Status write(std::span<const Write> writes) = 0;
  virtual Status sync() = 0;
};

Result<std::unique_ptr<KeyValues>> open_rocksdb(const std::filesystem::path& directory);

/// Lays out rows and indexes in it.
std::unique_ptr<Backend> key_value_backend(std::unique_ptr<KeyValues> key_values);

}  // namespace erne::store
