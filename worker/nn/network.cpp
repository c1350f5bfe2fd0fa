#include "worker/nn/network.hpp"

#include <algorithm>
#include <cmath>

namespace qrace::nn {

std::vector<float> initial_weights(const Architecture& architecture, Seed seed) {
  std::vector<float> weights(architecture.weight_count() + architecture.statistic_count());
  float* const statistics = weights.data() + architecture.weight_count();
  Random random(seed);
  for (const Layer& layer : architecture.layers) {
    const bool is_output = &layer == &architecture.layers.back() && layer.activation == Activation::identity;
    if (layer.is_linear() && !is_output) {
      const double limit = std::sqrt(6 / static_cast<double>(layer.fan_in()));
      std::generate(weights.data() + layer.first_weight, weights.data() + layer.first_bias(),
                    [&] { return static_cast<float>(limit * (2 * random.uniform() - 1)); });
    }
    if (layer.is_norm()) std::fill_n(weights.data() + layer.first_weight, layer.units(), 1.0F);
    if (layer.statistics() > 0) std::fill_n(statistics + layer.first_statistic + layer.units(), layer.units(), 1.0F);
    std::fill_n(weights.data() + layer.first_slope(), layer.slopes(), kFirstPreluSlope);
  }
  return weights;
}

}  // namespace qrace::nn
