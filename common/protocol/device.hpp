#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace qrace::protocol {

/// Where and how models are trained: the values of `--device`, and the engine of a run. Logs store these numbers.
enum class Device {
  automatic,   ///< `cuda` where there is a GPU that qrace can use, else `cpu`.
  cpu,         ///< The tuned vector kernels.
  torch_cpu,   ///< LibTorch on the CPU: the reference.
  cuda,        ///< The fused GPU kernels; as a device, with another engine for what they cannot train.
  torch_cuda,  ///< LibTorch on a GPU.
};
inline constexpr std::array<std::string_view, 5> kDeviceNames{"auto", "cpu", "torch-cpu", "cuda", "torch-cuda"};
constexpr bool is_gpu(Device device) { return device == Device::cuda || device == Device::torch_cuda; }
constexpr std::string_view name_of(Device device) { return kDeviceNames[static_cast<std::size_t>(device)]; }

}  // namespace qrace::protocol
