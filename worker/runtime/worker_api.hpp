#pragma once

#include "common/protocol/worker_api.hpp"

namespace qrace::runtime {

/// The worker layer, as the commands see it.
protocol::WorkerApi make_worker_api();

}  // namespace qrace::runtime
