#pragma once

#include <numeric>

#include "common/base/settings.hpp"
#include "worker/engines/devices/backend.hpp"
#include "worker/families/network/training.hpp"

namespace qrace {

/// 400 events whose target is the total of their cells, in any units. The last 100 are the test set.
struct Events {
  explicit Events(data::Shape shape = {8, 8, 1}, data::Loss loss = data::Loss::relative_rmse) : numbers(400) {
    std::iota(numbers.begin(), numbers.end(), 0);
    Random random(5);
    for (std::size_t event = 0; event < numbers.size(); ++event) {
      const double size = 1 + 9 * random.uniform();
      double total = 0;
      for (std::size_t i = 0; i < shape.cells(); ++i) total += cells.emplace_back(size * random.uniform());
      targets.push_back(static_cast<float>(total));
    }
    data = {.layout = {.shape = shape, .loss = loss, .pool_size = 300, .train_size = 200},
            .cells = cells,
            .targets = targets,
            .pool = std::span(numbers).first(300),
            .test = std::span(numbers).last(100)};
  }

  network::Training training(const Json& keys, Seed seed = 1) const {
    Json all{{"layers", "conv6 pool2 dense12"}, {"epochs", 10}, {"learning_rate", 0.01}, {"batch_size", 16}};
    if (!keys.is_null()) all.update(keys);
    Settings settings(all, "[[candidates]]");
    return {network::read_recipe(settings, data.layout), seed};
  }

  struct Trained {
    protocol::Outcome outcome;
    nn::Network network;
  };

  Trained train(const Json& keys = {}, Seed seed = 1) const {
    auto engines = devices::make_engines(protocol::Device::cpu, data);
    auto [outcome, networks] = families::train_one(engines, training(keys, seed));
    return {std::move(outcome), std::move(networks.front())};
  }

  std::vector<std::uint32_t> numbers;
  std::vector<float> cells;
  std::vector<float> targets;
  data::Dataset data;
};

}  // namespace qrace
