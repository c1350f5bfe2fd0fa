#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/protocol/channel.hpp"

namespace qrace::runtime {

/// A worker's means to train one study.
struct WorkerSetup {
  std::shared_ptr<const void> data;  ///< Keeps alive what the trainers refer to.
  std::vector<std::unique_ptr<protocol::Trainer>> trainers;
  protocol::Ready ready;  ///< All but the count of trainers.
};

/// The worker loop. This thread talks to the coordinator while others train, so a long run is never taken for a dead
/// worker. Returns the exit status that the coordinator gives, or exit_resumable if the coordinator is gone.
ExitStatus serve(protocol::Channel& channel, const std::function<WorkerSetup(const protocol::Setup&)>& set_up_worker);

}  // namespace qrace::runtime
