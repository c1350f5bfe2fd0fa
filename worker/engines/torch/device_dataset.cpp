#include "worker/engines/torch/device_dataset.hpp"

#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "worker/nn/extras.hpp"

namespace qrace::libtorch {
namespace {

/// The rest is left for the libraries' own use, and for what the allocator loses between its blocks.
constexpr double kShareForCohorts = 0.8;

/// LibTorch has a type for its GPU allocator's failure, but none for that of the CPU's, of the driver or of cuBLAS.
bool is_lack_of_memory(std::string_view message) {
  return std::ranges::any_of(std::array{"out of memory", "can't allocate memory", "ALLOC_FAILED"},
                             [&](const char* words) { return message.find(words) != std::string_view::npos; });
}

}  // namespace

void with_libtorch(const Work& work) {
  try {
    const c10::NoGradGuard no_autograd;
    work();
  } catch (const c10::Error& error) {
    if (is_lack_of_memory(error.what_without_backtrace())) throw std::bad_alloc();
    throw MachineError("LibTorch failed: {}", error.what_without_backtrace());
  }
}

DeviceDataset::DeviceDataset(std::unique_ptr<Processor> processor, const data::Dataset& data, int trainers)
    : processor_(std::move(processor)), data_(data), trainers_(trainers) {
  const auto place = [&](std::span<const float> values, bool lasts) {
    if (values.empty()) return at::Tensor();
    resident_bytes_ += values.size_bytes();
    const std::size_t rows = nn::count_events(data);
    return lasts && !on_gpu() ? view_of(std::as_bytes(values), at::kFloat, rows) : upload(values, at::kFloat, rows);
  };
  try {
    tables_ = {place(data.cells, true), place(nn::extras_table(data), false), place(data.targets, true),
               place(data.event_weights, true)};
  } catch (const std::bad_alloc&) {
    throw MachineError("the data do not fit the device's free memory; use fewer events, or --device cpu");
  }
}

std::size_t DeviceDataset::share_of_memory() const {
  std::size_t usable = 0;
  with_libtorch([&] { usable = processor_->usable_bytes(); });
  return kShareForCohorts * (usable - std::min(usable, resident_bytes_)) / trainers_;
}

at::Tensor DeviceDataset::view_of(std::span<const std::byte> bytes, at::ScalarType type, std::size_t rows) {
  const auto columns = static_cast<std::int64_t>(bytes.size() / at::elementSize(type) / rows);
  return at::from_blob(const_cast<std::byte*>(bytes.data()), {static_cast<std::int64_t>(rows), columns}, type);
}

at::Tensor DeviceDataset::transfer(const at::Tensor& tensor, at::Device device) const {
  wait();
  at::Tensor copy;
  submit([&] { copy = tensor.contiguous().to(device, tensor.scalar_type(), /*non_blocking=*/false, /*copy=*/true); });
  return copy;
}

}  // namespace qrace::libtorch
