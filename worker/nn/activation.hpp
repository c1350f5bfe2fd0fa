#pragma once

#include <array>
#include <string_view>
#include <type_traits>

#include "worker/nn/formula_types.hpp"

namespace qrace::nn {

inline constexpr std::array<std::string_view, 8> kActivationNames{"relu", "leaky_relu", "prelu",   "elu",
                                                                  "gelu", "tanh",       "sigmoid", "silu"};
constexpr std::string_view name_of(Activation activation) {
  return activation == Activation::identity ? "identity" : kActivationNames[static_cast<std::size_t>(activation)];
}

/// Calls `function` with `value`, which is at most `Last`, as a compile-time constant.
template <auto Last, class Function>
constexpr decltype(auto) with_constant(decltype(Last) value, const Function& function) {
  if constexpr (static_cast<int>(Last) > 0) {
    constexpr auto kPrevious = static_cast<decltype(Last)>(static_cast<int>(Last) - 1);
    if (value != Last) return with_constant<kPrevious>(value, function);
  }
  return function(std::integral_constant<decltype(Last), Last>{});
}

}  // namespace qrace::nn
