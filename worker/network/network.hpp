#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "common/random.hpp"
#include "worker/network/architecture.hpp"
#include "worker/network/scaling.hpp"

namespace qrace {

class Engine;

/// All there is to a network, trained or not. It belongs to no engine.
struct Network {
  Architecture architecture;
  Scaling scaling;
  std::vector<float> weights;  ///< Layer after layer, as Layer describes.
};

/// He initialisation: uniform weights with a variance of 2 / fan-in, and biases of zero. The output layer starts at
/// zero, since the quickest way to silence a random first prediction is to kill the units below it.
std::vector<float> initial_weights(const Architecture& architecture, Seed seed);

/// The predictions for some of the engine's events, as [event][output] in the file's units. Those of a classifier are
/// logits. The data need no targets.
std::vector<double> predict(Engine& engine, const Network& network, std::span<const std::uint32_t> events);

/// The same for networks of one architecture, each with as many events of its own: [network][event][output]. It asks
/// `go_on` often, and returns nothing once that says no.
std::optional<std::vector<double>> predict(Engine& engine, std::span<const Network> networks,
                                           std::span<const std::span<const std::uint32_t>> events,
                                           const std::function<bool()>& go_on);

}  // namespace qrace
