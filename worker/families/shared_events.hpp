#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "common/base/settings.hpp"
#include "common/platform/memory_file.hpp"
#include "worker/data/dataset.hpp"

namespace qrace::families {

/// The events, as read-only files that a worker's commands map. Each is written when it is first asked for. Only the
/// pool's have targets and weights, so no trainer can see those of the events that score it. Any thread may use it.
class SharedEvents {
 public:
  explicit SharedEvents(const data::Dataset& data) : data_(data) {}
  /// The one that all of this process's trainers of `data` share.
  static std::shared_ptr<SharedEvents> of(const data::Dataset& data);

  const data::Dataset& dataset() const { return data_; }

  /// Keeps one copy of the pool's cells for the whole node. All its workers must make this call.
  void share_with_node(platform::NodeMemory& memory) { pool_cells_ = platform::MemoryFile::for_node(memory); }

  /// {"inputs": {"file": …, "type": "float32", "shape": […]}, …} for one of the dataset's lists of events.
  Json describe(std::span<const std::uint32_t> events);

 private:
  const data::Dataset& data_;
  std::mutex mutex_;
  std::optional<platform::MemoryFile> pool_cells_;
  std::list<platform::MemoryFile> files_;
  std::map<std::pair<const std::uint32_t*, std::size_t>, Json> described_;
};

}  // namespace qrace::families
