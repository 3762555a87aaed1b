#pragma once

#include <map>
#include <optional>
#include <variant>

#include "base/serial.h"
#include "engine/local/checkpoint.h"

/// Messages between processes that run the same build. A struct takes part by ERNE_WIRE_MEMBERS.
namespace erne::hosted::wire {

template <class T>
inline constexpr bool kIsVariant = false;
template <class... Choices>
inline constexpr bool kIsVariant<std::variant<Choices...>> = true;

/// Specialized for each struct.
template <class T>
struct Members;

template <class T>
void put(Serializer& out, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out.integer(static_cast<int64_t>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.text(value);
  } else if constexpr (std::is_same_v<T, Instant>) {
    out.integer(value.time_since_epoch().count());
  } else if constexpr (std::is_same_v<T, Counts>) {
    value.save(out);
  } else if constexpr (kIsVariant<T>) {
    std::visit([&](const auto& choice) { put(out.count(value.index()), choice); }, value);
  } else if constexpr (requires { value.has_value(); }) {
    out.flag(value.has_value());
    if (value) put(out, *value);
  } else if constexpr (requires { value.size(); }) {
    out.count(value.size());
    for (const auto& item : value) put(out, item);
  } else if constexpr (requires { value.second; }) {
    put(out, value.first);
    put(out, value.second);
  } else {
    std::apply([&](const auto&... members) { (put(out, members), ...); }, Members<T>::of(value));
  }
}

template <class T>
void get(Deserializer& in, T& value);

template <class Variant, size_t... Index>
void get_choice(Deserializer& in, Variant& value, std::index_sequence<Index...> /*all*/) {
  const uint64_t chosen = in.count();
  ((chosen == Index ? get(in, value.template emplace<Index>()) : void()), ...);
}

template <class T>
void get(Deserializer& in, T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    value = static_cast<T>(in.integer());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.text();
  } else if constexpr (std::is_same_v<T, Instant>) {
    value = Instant(Instant::duration(in.integer()));
  } else if constexpr (std::is_same_v<T, Counts>) {
    value = Counts::load(in);
  } else if constexpr (kIsVariant<T>) {
    get_choice(in, value, std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (requires { value.has_value(); }) {
    if (in.flag()) get(in, value.emplace());
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (size_t left = in.length(); left > 0; --left) {
      typename T::key_type key{};
      get(in, key);
      get(in, value[key]);
    }
  } else if constexpr (requires { value.size(); }) {
    value.resize(in.length());
    for (auto& item : value) get(in, item);
  } else if constexpr (requires { value.second; }) {
    get(in, value.first);
    get(in, value.second);
  } else {
    std::apply([&](auto&... members) { (get(in, members), ...); }, Members<T>::of(value));
  }
}

template <class T>
std::string encode(const T& value) {
  Serializer out;
  put(out, value);
  return out.take();
}

template <class T>
Result<T> decode(std::string_view bytes, std::string_view what) {
  Deserializer in(bytes);
  T value;
  get(in, value);
  ERNE_TRY(in.finish(what));
  return value;
}

}  // namespace erne::hosted::wire

/// It names all members of the struct, and does not compile once there are more.
#define ERNE_WIRE_MEMBERS(Struct, ...)         \
  template <>                                  \
  struct erne::hosted::wire::Members<Struct> { \
    static auto of(auto& whole) {              \
      auto& [__VA_ARGS__] = whole;             \
      return std::tie(__VA_ARGS__);            \
    }                                          \
  }

ERNE_WIRE_MEMBERS(erne::Barrier, checkpoint, last, closing, begun, event_time);
