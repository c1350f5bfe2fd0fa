#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "worker/data/dataset.hpp"

// The losses. The templates serve doubles and tensors alike.
namespace qrace {

constexpr bool is_rooted(Loss loss) { return loss == Loss::rmse || loss == Loss::relative_rmse; }
constexpr bool is_relative(Loss loss) { return loss == Loss::relative_rmse || loss == Loss::relative_mae; }

constexpr double sign(double value) { return (value > 0) - (value < 0); }

template <class Value>
struct Penalty {
  Value value;
  Value slope;  ///< The derivative by the prediction.
};

/// What one prediction adds to any loss but `cross_entropy`, before the mean and the root.
template <class Value>
Penalty<Value> penalty(Loss loss, const Value& prediction, const Value& target) {
  using std::abs, std::exp, std::log1p, std::sqrt;
  const Value error = prediction - target;
  switch (loss) {
    case Loss::relative_rmse: {
      const Value relative = error / target;
      return {relative * relative, 2.0 * relative / target};
    }
    case Loss::mae:
      return {abs(error), sign(error)};
    case Loss::relative_mae:
      return {abs(error / target), sign(error) / abs(target)};
    case Loss::pseudo_huber: {
      // This is root − 1, without its cancellation for small errors.
      const Value root = sqrt(1.0 + error * error);
      return {error * error / (root + 1.0), error / root};
    }
    case Loss::logistic:
      return {0.5 * (abs(prediction) + prediction) - prediction * target + log1p(exp(-abs(prediction))),
              1.0 / (1.0 + exp(-prediction)) - target};
    default:
      return {error * error, 2.0 * error};
  }
}

/// A step descends the loss of its batch, root and all. Given the sum of the batch's `count` penalties, this is the
/// factor that turns the sum's gradient into that loss's.
template <class Value>
Value batch_factor(Loss loss, const Value& sum, double count) {
  using std::sqrt;
  constexpr double kFloor = 1e-24;  // A perfect batch has no gradient, and must not make 0 / 0 of it.
  return is_rooted(loss) ? 0.5 / sqrt(sum * count + kFloor) : 0.0 * sum + 1.0 / count;
}

inline double event_weight(const Dataset& data, std::uint32_t event) {
  return data.event_weights.empty() ? 1 : data.event_weights[event];
}

/// Turns logits into shares that add up to `whole`. Returns the sum of their exponentials, as a multiple of the
/// largest.
double softmax(std::span<double> logits, double whole = 1);

/// The sum of one event's penalties, times its weight. Its derivatives replace the predictions.
double weighted_penalty(const Dataset& data, std::uint32_t event, std::span<double> predictions);

/// The loss of `events`, from the sum of their weighted penalties.
double loss_of_sum(const Dataset& data, std::span<const std::uint32_t> events, double sum);

/// The loss of `predictions`, which are [event][output].
double score(const Dataset& data, std::span<const std::uint32_t> events, std::span<const double> predictions);

}  // namespace qrace
