#pragma once

#include "common/platform/node.hpp"
#include "worker/runtime/serve.hpp"

namespace qrace::runtime {

/// Loads the study's data into the node's memory, and makes trainers for its families.
WorkerSetup set_up_worker(const protocol::Setup& setup, platform::Node& node);

}  // namespace qrace::runtime
