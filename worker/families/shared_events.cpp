#include "worker/families/shared_events.hpp"

#include "worker/data/event_arrays.hpp"

namespace qrace::families {

std::shared_ptr<SharedEvents> SharedEvents::of(const data::Dataset& data) {
  static std::mutex mutex;
  static std::map<const data::Dataset*, std::weak_ptr<SharedEvents>> in_use;
  const std::lock_guard lock(mutex);
  auto events = in_use[&data].lock();
  if (!events) in_use[&data] = events = std::make_shared<SharedEvents>(data);
  return events;
}

Json SharedEvents::describe(std::span<const std::uint32_t> events) {
  const std::lock_guard lock(mutex_);
  const std::pair key(events.data(), events.size());
  if (const auto found = described_.find(key); found != described_.end()) return found->second;

  const bool is_pool = key == std::pair(data_.pool.data(), data_.pool.size());
  Json arrays = Json::object();
  for (const auto& array : data::event_arrays(data_)) {
    if (!is_pool && !array.is_input) continue;
    const bool is_shared = is_pool && pool_cells_ && array.values.data() == data_.cells.data();
    auto& memory = is_shared ? *pool_cells_ : files_.emplace_back();
    memory.fill_once([&](io::File& file) {
      array.gather(events, [&](std::span<const float> rows) {
        file.write({reinterpret_cast<const char*>(rows.data()), rows.size_bytes()});
      });
    });
    arrays[array.name] = {{"file", memory.path()}, {"type", "float32"}, {"shape", array.shape_of(events.size())}};
  }
  return described_[key] = arrays;
}

}  // namespace qrace::families
