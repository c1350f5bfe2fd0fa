#include "worker/metrics/score.hpp"

#include <cmath>

#include "worker/nn/loss.hpp"

namespace qrace::metrics {

std::span<const std::uint32_t> scored_events(const data::Dataset& data, const protocol::Scoring& scoring) {
  return scoring.purpose == protocol::Purpose::confirm ? data.holdout : data.test;
}

protocol::Outcome score(const data::Dataset& data, const protocol::Scoring& scoring,
                        std::span<const double> predictions) {
  const double loss = nn::score(data, scored_events(data, scoring), predictions);
  if (!std::isfinite(loss)) return {.ending = protocol::Ending::diverged};
  return {.loss = loss};
}

}  // namespace qrace::metrics
