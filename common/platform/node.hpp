#pragma once

#include <sched.h>

#include <span>
#include <string>

#include "common/platform/node_memory.hpp"

namespace qrace::platform {

/// Where a worker sits on its node.
struct Placement {
  std::string host;
  int index = 0;         ///< Among the node's workers; the coordinator has no placement.
  int cores = 1;         ///< Its share of the cores that it may run on.
  std::string affinity;  ///< Those cores, as "0-3,8".
};

/// What a worker has of its node.
struct Node {
  Placement placement;
  NodeMemory& memory;
};

/// The cores that this process may run on.
cpu_set_t own_affinity();

/// The placement of worker `index` on this host, whose workers may run on `affinities`. Workers that overlap share.
Placement find_placement(std::span<const cpu_set_t> affinities, int index);

}  // namespace qrace::platform
