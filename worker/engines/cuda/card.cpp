#include "worker/engines/cuda/card.hpp"

#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <vector>

#include "common/base/error.hpp"
#include "common/platform/scoped_variable.hpp"

namespace qrace::cuda {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

/// CUDA shows a process only the first MIG slice of those listed, so each worker must list its own alone.
std::optional<std::string> own_visible_device(int worker_on_node) {
  const char* listed = std::getenv(kVisibleDevices);
  if (!listed) return {};
  std::vector<std::string> devices;
  boost::split(devices, std::string_view(listed), boost::is_any_of(","));
  std::erase(devices, "");
  return devices.empty() ? "" : devices[worker_on_node % devices.size()];
}

Card query_card(int number) {
  int device = 0;
  check(driver().get_device(&device, number), "be opened");
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    check(driver().device_attribute(&value, which, device), "describe itself");
    return value;
  };
  std::array<char, 256> name{};
  check(driver().device_name(name.data(), name.size() - 1, device), "describe itself");
  int version = 0;
  check(driver().version(&version), "describe itself");
  return {.number = number,
          .name = name.data(),
          .capability = 10 * attribute(DeviceAttribute::major) + attribute(DeviceAttribute::minor),
          .multiprocessors = attribute(DeviceAttribute::multiprocessors),
          .shared_bytes = attribute(DeviceAttribute::most_shared_bytes),
          .cuda_version = version / 1000};
}

CardSearch search(int worker_on_node) {
  if (!find_driver()) return {.problem = "this machine has no NVIDIA driver (libcuda.so.1)"};
  CardSearch result{.has_driver = true};
  if (const auto own = own_visible_device(worker_on_node)) setenv(kVisibleDevices, own->c_str(), 1);
  const platform::ScopedVariable queues("CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(kHardwareQueues));
  try {
    int count = 0;
    if (const Status status = driver().init(0); status != kNoDevice) {
      check(status, "start");
      check(driver().count_devices(&count), "start");
    }
    if (count == 0)
      throw Error("no GPU is visible; check nvidia-smi and {}, or ask Slurm for one with --gpus-per-node",
                  kVisibleDevices);
    const Card card = query_card(worker_on_node % count);
    card.make_current();
    result.card = card;
  } catch (const Error& error) {
    result.problem = error.what();
  } catch (const std::bad_alloc&) {
    result.problem = "the GPU has no free memory; see with nvidia-smi what else uses it";
  }
  return result;
}

}  // namespace

void Card::make_current() const {
  static const Handle context = [&] {
    int device = 0;
    Handle retained = nullptr;
    check(driver().get_device(&device, number), "be opened");
    check(driver().retain_context(&retained, device), "be opened");
    return retained;
  }();
  check(driver().set_context(context), "be opened");
}

const CardSearch& find_card(int worker_on_node) {
  static const CardSearch result = search(worker_on_node);
  return result;
}

}  // namespace qrace::cuda
