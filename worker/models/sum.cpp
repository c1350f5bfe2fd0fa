#include "worker/models/sum.hpp"

#include <algorithm>

namespace qrace::models {

std::size_t count_weights(const NetworkSum& sum) {
  std::size_t count = 0;
  for (const nn::Network& network : sum) count += network.architecture.weight_count();
  return count;
}

std::optional<std::vector<double>> predict_sum(engines::Engine& engine, const NetworkSum& sum,
                                               std::span<const std::uint32_t> events,
                                               const std::function<bool()>& go_on) {
  std::optional<std::vector<double>> total;
  for (const nn::Network& network : sum) {
    auto term = engine.predict(network, events, go_on);
    if (!term) return {};
    if (total) std::ranges::transform(*total, *term, term->begin(), std::plus());
    total = std::move(term);
  }
  return total;
}

}  // namespace qrace::models
