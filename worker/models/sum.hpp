#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "common/protocol/trainer.hpp"
#include "worker/engines/engine_chain.hpp"

namespace qrace::models {

/// Networks whose predictions add up. The `network` family makes a sum of one, and boosting a longer one.
using NetworkSum = std::vector<nn::Network>;

struct TrainedSum {
  protocol::Outcome outcome;  ///< Its loss is that on the test set.
  NetworkSum networks;
};

std::size_t count_weights(const NetworkSum& sum);

/// As the engine predicts one network; those of a sum share an architecture. It asks `go_on` often, and returns nothing
/// once that says no.
std::optional<std::vector<double>> predict_sum(
    engines::Engine& engine, const NetworkSum& sum, std::span<const std::uint32_t> events,
    const std::function<bool()>& go_on = [] { return true; });

}  // namespace qrace::models
