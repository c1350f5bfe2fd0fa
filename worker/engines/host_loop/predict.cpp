#include <algorithm>

#include "worker/engines/host_loop/cohort.hpp"

namespace qrace::host_loop {

std::optional<engines::Predictions> CohortEngine::predict_each(std::span<const nn::Network> networks,
                                                               std::span<const engines::Events> events,
                                                               const engines::GoOn& go_on) {
  const auto cohort = make_cohort(networks);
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
      double* prediction = &predictions[(member * count + first) * outputs];
      for (std::size_t event = 0; event < size; ++event) {
        for (std::size_t output = 0; output < outputs; ++output) {
          *prediction++ = networks[member].prediction(output, *value++);
        }
      }
    }
  }
  return predictions;
}

}  // namespace qrace::host_loop
