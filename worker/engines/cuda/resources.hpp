#pragma once

#include <memory>
#include <span>

#include "worker/engines/cuda/driver.hpp"

// Owners of the driver's objects. The calling thread must have the GPU's context.
namespace qrace::cuda {

using OwnedHandle = std::unique_ptr<void, Status (*)(Handle)>;

class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { release(); }

  /// Makes room for `bytes`, and may lose what it held.
  void reserve(std::size_t bytes) {
    if (bytes <= size_) return;
    release();
    check(driver().allocate(&address_, bytes), "allocate memory");
    size_ = bytes;
  }

  Address address() const { return address_; }
  std::size_t size() const { return size_; }

 private:
  void release() {
    if (size_ > 0) driver().free(address_);
    address_ = size_ = 0;
  }

  Address address_ = 0;
  std::size_t size_ = 0;
};

/// A queue of work. Copies use ordinary host memory, which is free again when they return, so they belong on an empty
/// queue: CUDA would spin on a core until it is.
class Stream {
 public:
  Stream() {
    Handle handle = nullptr;
    check(driver().create_stream(&handle, kNonBlockingStream), "make a stream");
    stream_.reset(handle);
    check(driver().create_event(&handle, kBlockingEvent), "make an event");
    event_.reset(handle);
  }

  Handle handle() const { return stream_.get(); }

  void upload(Address to, const auto& values) const {
    const auto bytes = std::as_bytes(std::span(values));
    if (!bytes.empty()) check(driver().upload(to, bytes.data(), bytes.size(), handle()), "take data");
  }

  void download(Address from, auto& values) const {
    const auto bytes = std::as_writable_bytes(std::span(values));
    if (!bytes.empty()) check(driver().download(bytes.data(), from, bytes.size(), handle()), "give results");
  }

  /// Sleeps until the queue is empty.
  void wait() const {
    check(driver().record_event(event_.get(), handle()), "train");
    check(driver().wait_for_event(event_.get()), "train");
  }

 private:
  OwnedHandle stream_{nullptr, driver().destroy_stream};
  OwnedHandle event_{nullptr, driver().destroy_event};
};

}  // namespace qrace::cuda
