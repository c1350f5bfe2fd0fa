#pragma once

#include <sched.h>

#include <span>
#include <string>

#include "common/node_memory.hpp"

namespace qrace {

/// Where a worker sits on its node.
struct Seat {
  std::string host;
  int index = 0;         ///< Among the node's workers; the coordinator has no seat.
  int cores = 1;         ///< Its share of the cores that it may run on.
  std::string affinity;  ///< Those cores, as "0-3,8".
};

/// What a worker has of its node.
struct Node {
  Seat seat;
  NodeMemory& memory;
};

/// The cores that this process may run on.
cpu_set_t own_affinity();

/// The seat of worker `index` on this host, whose workers may run on `affinities`. Workers that overlap share.
Seat find_seat(std::span<const cpu_set_t> affinities, int index);

}  // namespace qrace
