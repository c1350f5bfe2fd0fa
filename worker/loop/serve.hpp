#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/channel.hpp"

namespace qrace {

/// A worker's means to train one study.
struct Equipment {
  std::shared_ptr<const void> data;  ///< Keeps alive what the trainers refer to.
  std::vector<std::unique_ptr<Trainer>> trainers;
  Ready ready;  ///< All but the count of trainers.
};

/// The worker loop. This thread talks to the coordinator while others train, so a long run is never taken for a dead
/// worker. Returns the exit status that the coordinator gives, or exit_resumable if the coordinator is gone.
ExitStatus serve(Channel& channel, const std::function<Equipment(const Setup&)>& equip);

}  // namespace qrace
