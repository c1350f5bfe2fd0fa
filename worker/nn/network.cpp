#include "worker/nn/network.hpp"

#include <algorithm>
#include <cmath>

namespace qrace::nn {

std::vector<float> initial_weights(const Architecture& architecture, Seed seed) {
  std::vector<float> weights(architecture.weight_count());
  Random random(seed);
  for (const Layer& layer : architecture.layers) {
    if (layer.activation == Activation::identity) continue;
    const double limit = std::sqrt(6 / static_cast<double>(layer.fan_in()));
    std::generate(weights.data() + layer.first_weight, weights.data() + layer.first_bias(),
                  [&] { return static_cast<float>(limit * (2 * random.uniform() - 1)); });
    std::fill_n(weights.data() + layer.first_slope(), layer.slopes(), kFirstPreluSlope);
  }
  return weights;
}

}  // namespace qrace::nn
