#pragma once

#include <cstddef>

#include "common/protocol/events_request.hpp"

namespace qrace::runtime {

/// Writes one split of a race's events as HDF5, and returns how many it has.
std::size_t write_events(const protocol::EventsRequest& request);

}  // namespace qrace::runtime
