#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "worker/data/dataset.hpp"
#include "worker/engines/torch/processor.hpp"

namespace qrace::libtorch {

/// Calls `work` with autograd switched off. Our shapes are checked, so an error from LibTorch is the machine's: it
/// becomes std::bad_alloc or a MachineError.
void with_libtorch(const Work& work);

/// A data set on a processor. All trainers of a worker share one.
class DeviceDataset {
 public:
  DeviceDataset(std::unique_ptr<Processor> processor, const data::Dataset& data, int trainers);

  const data::Dataset& data() const { return data_; }
  bool on_gpu() const { return processor_->device().is_cuda(); }
  /// One trainer's part of the memory that the data and other processes leave now.
  std::size_t share_of_memory() const;

  /// As the processor's.
  void submit(const Work& work) const {
    with_libtorch([&] { processor_->submit(work); });
  }
  void wait() const {
    with_libtorch([&] { processor_->wait(); });
  }
  Work record(Work step) const { return processor_->record(std::move(step)); }

  /// A copy on the device, in `rows` rows. Like `download`, it waits for the queue, and does not go within `submit`.
  template <class Item>
  at::Tensor upload(std::span<const Item> items, at::ScalarType type, std::size_t rows) const {
    return transfer(view_of(std::as_bytes(items), type, rows), processor_->device());
  }

  template <class Number>
  std::vector<Number> download(const at::Tensor& tensor) const {
    const at::Tensor host = transfer(tensor, at::kCPU);
    return {host.data_ptr<Number>(), host.data_ptr<Number>() + host.numel()};
  }

  /// Each is [event][column], or undefined if the data have none.
  struct Tables {
    at::Tensor cells;
    at::Tensor extras;
    at::Tensor targets;
    at::Tensor event_weights;
  };
  const Tables& tables() const { return tables_; }

 private:
  static at::Tensor view_of(std::span<const std::byte> bytes, at::ScalarType type, std::size_t rows);
  at::Tensor transfer(const at::Tensor& tensor, at::Device device) const;

  std::unique_ptr<Processor> processor_;
  const data::Dataset& data_;
  int trainers_;
  Tables tables_;
  std::size_t resident_bytes_ = 0;
};

}  // namespace qrace::libtorch
