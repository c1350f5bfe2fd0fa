#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace qrace::protocol {

/// Where and how models are trained: the values of `--device`. Logs store these numbers, so new ones go last.
enum class Device : std::uint8_t {
  automatic,  ///< `cuda` where there is a GPU and the build can use it, else `cpu`.
  cpu,        ///< The tuned vector kernels.
  torch_cpu,  ///< LibTorch on the CPU: the reference.
  cuda,       ///< LibTorch on a GPU.
};
inline constexpr std::array<std::string_view, 4> kDeviceNames{"auto", "cpu", "torch-cpu", "cuda"};
constexpr std::string_view name_of(Device device) { return kDeviceNames[static_cast<std::size_t>(device)]; }

}  // namespace qrace::protocol
