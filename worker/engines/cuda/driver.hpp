#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The few calls of CUDA's driver API that qrace makes. They are looked up at run time, so that one build serves
// machines with and without a GPU, and needs no CUDA toolkit.
namespace qrace::cuda {

using Status = int;
using Handle = void*;
using Address = std::uint64_t;

inline constexpr Status kOutOfMemory = 2;
inline constexpr Status kNoDevice = 100;

enum class DeviceAttribute : int { multiprocessors = 16, major = 75, minor = 76, most_shared_bytes = 97 };
inline constexpr int kDynamicSharedBytes = 8;
inline constexpr unsigned kNonBlockingStream = 1;
/// An event that keeps no time, and for which a thread sleeps instead of spinning.
inline constexpr unsigned kBlockingEvent = 3;

struct Driver {
  Status (*init)(unsigned flags);
  Status (*version)(int* version);
  Status (*error_text)(Status status, const char** text);
  Status (*count_devices)(int* count);
  Status (*get_device)(int* device, int number);
  Status (*device_name)(char* name, int size, int device);
  Status (*device_attribute)(int* value, DeviceAttribute attribute, int device);
  Status (*retain_context)(Handle* context, int device);
  Status (*set_context)(Handle context);
  Status (*memory_info)(std::size_t* free, std::size_t* total);
  Status (*allocate)(Address* address, std::size_t bytes);
  Status (*free)(Address address);
  Status (*upload)(Address to, const void* from, std::size_t bytes, Handle stream);
  Status (*download)(void* to, Address from, std::size_t bytes, Handle stream);
  Status (*create_stream)(Handle* stream, unsigned flags);
  Status (*destroy_stream)(Handle stream);
  Status (*create_event)(Handle* event, unsigned flags);
  Status (*destroy_event)(Handle event);
  Status (*record_event)(Handle event, Handle stream);
  Status (*wait_for_event)(Handle event);
  Status (*load_module)(Handle* module, const void* image);
  Status (*unload_module)(Handle module);
  Status (*get_function)(Handle* function, Handle module, const char* name);
  Status (*set_function_attribute)(Handle function, int attribute, int value);
  Status (*launch)(Handle function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                   unsigned threads_y, unsigned threads_z, unsigned shared_bytes, Handle stream, void** arguments,
                   void** extra);
};

/// Null on a machine without NVIDIA's driver.
const Driver* find_driver();

inline const Driver& driver() { return *find_driver(); }

/// Throws std::bad_alloc or a MachineError unless `status` is success. `action` follows "could not".
void check(Status status, std::string_view action);

}  // namespace qrace::cuda
