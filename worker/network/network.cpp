#include "worker/network/network.hpp"

#include <algorithm>
#include <cmath>

#include "worker/network/engine.hpp"

namespace qrace {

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

std::vector<double> predict(Engine& engine, const Network& network, std::span<const std::uint32_t> events) {
  return *predict(engine, {&network, 1}, {&events, 1}, [] { return true; });
}

std::optional<std::vector<double>> predict(Engine& engine, std::span<const Network> networks,
                                           std::span<const std::span<const std::uint32_t>> events,
                                           const std::function<bool()>& go_on) {
  const auto cohort = engine.enlist(networks);
  const std::size_t count = events.front().size();
  const std::size_t outputs = networks.front().architecture.outputs();
  std::vector<double> predictions(networks.size() * count * outputs);
  std::vector<std::uint32_t> slice;
  for (std::size_t first = 0; first < count; first += cohort->slice_size()) {
    if (!go_on()) return {};
    const std::size_t size = std::min(cohort->slice_size(), count - first);
    slice.clear();
    for (const auto own : events) std::ranges::copy(own.subspan(first, size), std::back_inserter(slice));
    const std::vector<float> values = cohort->forward(slice);

    const float* value = values.data();
    for (std::size_t member = 0; member < networks.size(); ++member) {
      const auto& units = networks[member].scaling.outputs;
      double* prediction = &predictions[(member * count + first) * outputs];
      for (std::size_t event = 0; event < size; ++event) {
        for (std::size_t output = 0; output < outputs; ++output) {
          *prediction++ = (units.empty() ? Unit{} : units[output]).in_file(*value++);
        }
      }
    }
  }
  return predictions;
}

}  // namespace qrace
