// A stand-in for libcuda.so.1. It takes the cubins of the real NVRTC, finds the graph in each, and runs the same source
// in the emulator. It refuses what a card would refuse. These variables set it up:
//
//   FAKE_GPU_CAPABILITY   90 (the default), 89, 80 or 75, with that card's shared memory
//   FAKE_GPU_ORDER        "falling" runs warps and lanes backwards
//   FAKE_GPU_MEMORY       the bytes that can be allocated, whatever it says is free
//   FAKE_GPU_FAILS_AT     the launch that fails, and leaves every later call failing
#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "tests/cuda/emulator.hpp"

// NOLINTBEGIN(readability-identifier-naming)
namespace {

enum Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  no_device = 100,
  invalid_image = 200,
  invalid_context = 201,
  illegal_address = 700
};

constexpr int kMultiprocessors = 2;
constexpr int kUsualSharedBytes = 48 << 10;

struct Module {
  void (*kernel)(void*) = nullptr;
  int shared_bytes = kUsualSharedBytes;
};

std::mutex mutex;
std::map<const char*, std::size_t> allocations;
std::atomic<long> launches = 0;
std::atomic<bool> is_broken = false;
thread_local bool has_context = false;

std::string_view variable(const char* name) { return std::getenv(name) ? std::getenv(name) : ""; }
long number(const char* name, long usual) { return variable(name).empty() ? usual : std::stol(std::getenv(name)); }
int capability() { return static_cast<int>(number("FAKE_GPU_CAPABILITY", 90)); }
int most_shared_bytes() { return std::map<int, int>{{75, 64}, {80, 163}, {89, 99}, {90, 227}}.at(capability()) << 10; }

Status in_context(const auto& call) {
  if (!has_context) return invalid_context;
  return is_broken ? illegal_address : call();
}

Status copy(void* to, const void* from, std::size_t bytes, const char* device) {
  return in_context([&] {
    const std::lock_guard lock(mutex);
    const auto next = allocations.upper_bound(device);
    if (next == allocations.begin()) return invalid_value;
    if (const auto& [start, size] = *std::prev(next); device + bytes > start + size) return invalid_value;
    std::memcpy(to, from, bytes);
    return success;
  });
}

/// Compiles the graph of `cubin` for the emulator, beside qrace's own cached kernels.
void* build(std::string_view cubin) {
  constexpr std::string_view kMark = "qrace graph ";
  const auto start = cubin.find(kMark);
  if (start == std::string_view::npos) return nullptr;
  const auto library = fmt::format("{}/{:x}.so", variable("QRACE_CACHE"), std::hash<std::string_view>()(cubin));
  if (!std::filesystem::exists(library)) {
    const auto draft = fmt::format("{}.{}", library, syscall(SYS_gettid));
    const auto command = fmt::format(
        "'{0}' -std=c++20 -O1 -w -shared -fPIC -fvisibility-inlines-hidden -fno-gnu-unique -fno-strict-aliasing "
        "-Wl,-Bsymbolic "
        "-I'{1}/tests/cuda/include' -I'{1}' -DQRACE_GRAPH={2} -x c++ '{1}/tests/cuda/kernel.cu' -o '{3}'",
        QRACE_COMPILER, QRACE_SOURCE_DIR, cubin.data() + start + kMark.size(), draft);
    if (std::system(command.c_str()) != 0) return nullptr;  // NOLINT(bugprone-command-processor)
    std::filesystem::rename(draft, library);
  }
  // The kernel calls the emulator, which is part of this library.
  dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  void* loaded = dlopen(library.c_str(), RTLD_NOW);
  return loaded ? dlsym(loaded, "train") : nullptr;
}

Status make_handle(void** handle) {
  return in_context([&] { return *handle = &mutex, success; });
}

}  // namespace

extern "C" {

Status cuInit(unsigned /*flags*/) {
  return std::getenv("CUDA_VISIBLE_DEVICES") && variable("CUDA_VISIBLE_DEVICES").empty() ? no_device : success;
}
Status cuDriverGetVersion(int* version) { return *version = 12040, success; }
Status cuGetErrorString(Status status, const char** text) {
  *text = status == illegal_address ? "an illegal memory access was encountered" : "invalid call";
  return success;
}

/// As under MIG, a process sees the first of the listed devices alone.
Status cuDeviceGetCount(int* count) { return *count = 1, success; }
Status cuDeviceGet(int* device, int ordinal) { return *device = ordinal, ordinal == 0 ? success : invalid_value; }
Status cuDeviceGetName(char* name, int size, int /*device*/) {
  const auto visible = variable("CUDA_VISIBLE_DEVICES");
  *fmt::format_to_n(name, size - 1, "Emulated GPU {}", visible.substr(0, visible.find(','))).out = 0;
  return success;
}
Status cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const std::map<int, int> known{
      {16, kMultiprocessors}, {75, capability() / 10}, {76, capability() % 10}, {97, most_shared_bytes()}};
  return known.contains(attribute) ? (*value = known.at(attribute), success) : invalid_value;
}
Status cuDevicePrimaryCtxRetain(void** context, int /*device*/) { return *context = &mutex, success; }
Status cuCtxSetCurrent(void* context) { return has_context = context != nullptr, success; }

Status cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return in_context([&] { return *free = *total = std::size_t{16} << 30, success; });
}
Status cuMemAlloc_v2(char** address, std::size_t bytes) {
  return in_context([&] {
    const std::lock_guard lock(mutex);
    std::size_t used = bytes;
    for (const auto& [start, size] : allocations) used += size;
    if (bytes == 0) return invalid_value;
    if (used > static_cast<std::size_t>(number("FAKE_GPU_MEMORY", 1L << 32))) return out_of_memory;
    *address = static_cast<char*>(std::malloc(bytes));
    // What was never written reads as NaN.
    std::memset(*address, 0xff, bytes);
    allocations[*address] = bytes;
    return success;
  });
}
Status cuMemFree_v2(char* address) {
  const std::lock_guard lock(mutex);
  if (allocations.erase(address) == 0) return invalid_value;
  std::free(address);
  return success;
}
Status cuMemcpyHtoDAsync_v2(char* to, const void* from, std::size_t bytes, void* /*stream*/) {
  return copy(to, from, bytes, to);
}
Status cuMemcpyDtoHAsync_v2(void* to, const char* from, std::size_t bytes, void* /*stream*/) {
  return copy(to, from, bytes, from);
}

Status cuStreamCreate(void** stream, unsigned /*flags*/) { return make_handle(stream); }
Status cuStreamDestroy_v2(void* /*stream*/) { return success; }
Status cuEventCreate(void** event, unsigned /*flags*/) { return make_handle(event); }
Status cuEventDestroy_v2(void* /*event*/) { return success; }
Status cuEventRecord(void* /*event*/, void* /*stream*/) {
  return in_context([] { return success; });
}
Status cuEventSynchronize(void* /*event*/) {
  return in_context([] { return success; });
}

Status cuModuleLoadData(Module** module, const Elf64_Ehdr* image) {
  return in_context([&] {
    // Which byte of the flags names the target depends on the version of CUDA's ELF.
    const unsigned target = (image->e_flags >> (image->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xff;
    if (image->e_machine != EM_CUDA || static_cast<int>(target) != capability()) return invalid_image;
    void* kernel = build({reinterpret_cast<const char*>(image), std::max(image->e_shoff, image->e_phoff)});
    if (!kernel) return invalid_image;
    *module = new Module{reinterpret_cast<void (*)(void*)>(kernel)};
    return success;
  });
}
Status cuModuleUnload(Module* module) { return delete module, success; }
Status cuModuleGetFunction(Module** function, Module* module, const char* name) {
  return *function = module, std::string_view(name) == "train" ? success : invalid_value;
}
Status cuFuncSetAttribute(Module* function, int attribute, int value) {
  if (attribute != 8 || value > most_shared_bytes()) return invalid_value;
  return function->shared_bytes = value, success;
}

Status cuLaunchKernel(Module* function, unsigned blocks, unsigned /*y*/, unsigned /*z*/, unsigned threads,
                      unsigned /*y*/, unsigned /*z*/, unsigned shared_bytes, void* /*stream*/, void** arguments,
                      void** /*extra*/) {
  return in_context([&] {
    if (blocks == 0 || threads > 1024 || static_cast<int>(shared_bytes) > function->shared_bytes) return invalid_value;
    // A kernel's fault shows at a later call.
    if (++launches == number("FAKE_GPU_FAILS_AT", 0)) return is_broken = true, success;
    for (unsigned block = 0; block < blocks; ++block) {
      static std::mutex multiprocessor;
      const std::lock_guard lock(multiprocessor);
      std::array<void*, 3> launch{arguments[0], arguments[1], &block};
      qrace::emulator::run_block(function->kernel, static_cast<void*>(launch.data()), threads, shared_bytes,
                                 variable("FAKE_GPU_ORDER") == "falling");
    }
    return success;
  });
}
}
// NOLINTEND(readability-identifier-naming)
