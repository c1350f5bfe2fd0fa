#pragma once

#include <bit>
#include <cstdint>

#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "common/base/error.hpp"

// Values as bytes, for messages and the journal. Numbers are little-endian; a string or a vector is a 32-bit count and
// its items; a struct is the members that its `fields` ties, in order.
namespace qrace {

static_assert(std::endian::native == std::endian::little, "journals are little-endian");

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
concept Sequence = requires(T& items) { items.resize(0); };

template <class T>
void encode(std::string& bytes, const T& value) {
  if constexpr (Scalar<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    encode(bytes, static_cast<std::uint32_t>(value.size()));
    bytes += value;
  } else if constexpr (Sequence<T>) {
    encode(bytes, static_cast<std::uint32_t>(value.size()));
    for (const auto& item : value) encode(bytes, item);
  } else if constexpr (!std::is_empty_v<T>) {
    std::apply([&](const auto&... field) { (encode(bytes, field), ...); }, T::fields(value));
  }
}

/// Takes `value` from the front of `bytes`. Throws Error if they end too soon.
template <class T>
void decode(std::string_view& bytes, T& value) {
  const auto require = [&](std::size_t size) {
    if (size > bytes.size()) throw Error("a record ends too soon");
  };
  if constexpr (Scalar<T>) {
    require(sizeof value);
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else if constexpr (Sequence<T>) {
    std::uint32_t size = 0;
    decode(bytes, size);
    require(size);
    value.resize(size);
    for (auto& item : value) decode(bytes, item);
  } else if constexpr (!std::is_empty_v<T>) {
    std::apply([&](auto&... field) { (decode(bytes, field), ...); }, T::fields(value));
  }
}

}  // namespace qrace
