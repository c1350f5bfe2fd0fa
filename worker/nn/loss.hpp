#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "worker/data/dataset.hpp"

namespace qrace::nn {
using std::abs, std::exp, std::log1p, std::sqrt;
}  // namespace qrace::nn

#include "worker/nn/penalty.hpp"

// The losses of events and of sets of events.
namespace qrace::nn {

inline double event_weight(const data::Dataset& data, std::uint32_t event) {
  return data.event_weights.empty() ? 1 : data.event_weights[event];
}

/// Turns logits into shares that add up to `whole`. Returns the sum of their exponentials, as a multiple of the
/// largest.
double softmax(std::span<double> logits, double whole = 1);

/// What a training descends.
struct Objective {
  data::Loss loss = data::Loss::rmse;
  bool log_targets = false;  ///< Whether the penalties compare with the logarithms of the targets.

  static Objective of(const data::Dataset& data) { return {data.layout.loss}; }
};

/// The sum of one event's penalties, times its weight. Its derivatives replace the predictions.
double weighted_penalty(const data::Dataset& data, Objective objective, std::uint32_t event,
                        std::span<double> predictions);
inline double weighted_penalty(const data::Dataset& data, std::uint32_t event, std::span<double> predictions) {
  return weighted_penalty(data, Objective::of(data), event, predictions);
}

/// The loss of `events`, from the sum of their weighted penalties.
double loss_of_sum(const data::Dataset& data, data::Loss loss, std::span<const std::uint32_t> events, double sum);
inline double loss_of_sum(const data::Dataset& data, std::span<const std::uint32_t> events, double sum) {
  return loss_of_sum(data, data.layout.loss, events, sum);
}

/// The loss of `predictions`, which are [event][output] in the file's units.
double score(const data::Dataset& data, Objective objective, std::span<const std::uint32_t> events,
             std::span<const double> predictions);
inline double score(const data::Dataset& data, std::span<const std::uint32_t> events,
                    std::span<const double> predictions) {
  return score(data, Objective::of(data), events, predictions);
}

}  // namespace qrace::nn
