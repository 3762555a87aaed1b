#pragma once

#include <erne/host.h>

#include "cluster/pack.h"
#include "engine/hosted/parcel.h"

// NOLINTBEGIN(readability-identifier-naming): the names are those of the C header
struct erne_reply {
  int status = ERNE_DONE;
  std::string bytes;
};

struct erne_job {
  std::shared_ptr<const erne::cluster::Site> site;
};

struct erne_parcel {
  std::shared_ptr<const erne::cluster::Site> site;
  erne::hosted::Parcel parcel;
};
// NOLINTEND(readability-identifier-naming)

namespace erne::capi {

std::string as_list(std::span<const std::string> items);
inline std::string as_list(std::initializer_list<std::string> items) { return as_list(std::span(items)); }
Result<std::vector<std::string>> items_of(std::string_view list);

/// `site` may be null. It knows the secrets.
void fail(erne_reply& reply, const cluster::Site* site, const Error& failure);

/// Runs `work`, which gives a Result, and lets no exception out. Text goes to the reply, and any other value is
/// returned.
template <class Work>
auto answer(erne_reply* reply, const cluster::Site* site, const Work& work) {
  using Value = std::invoke_result_t<Work>::value_type;
  Result<Value> outcome;
  try {
    outcome = work();
  } catch (const std::exception& thrown) {
    outcome = error("internal", "{}", thrown.what());
  }
  reply->status = ERNE_DONE;
  reply->bytes.clear();
  if (!outcome) fail(*reply, site, outcome.error());
  if constexpr (std::is_same_v<Value, std::string>) {
    if (outcome) reply->bytes = std::move(*outcome);
  } else if constexpr (!std::is_void_v<Value>) {
    return outcome ? *outcome : Value();
  }
}

/// The host owns it from here on, and gives it back to `destroy`.
template <class Handle, class... Members>
Handle* hand_over(Members&&... members) {
  return std::make_unique<Handle>(std::forward<Members>(members)...).release();
}

template <class Handle>
void destroy(Handle* handle) {
  const std::unique_ptr<Handle> owned(handle);
}

}  // namespace erne::capi
