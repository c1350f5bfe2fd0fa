#pragma once

#include "worker/data/loss_kind.hpp"

// The losses, for doubles, tensors and a GPU's floats alike. A `Value` has `abs`, `sign`, `exp`, `log1p` and `sqrt`;
// loss.hpp brings those of a double. GPU kernels include this file, so it uses no standard header.
namespace qrace::nn {

constexpr bool is_rooted(data::Loss loss) { return loss == data::Loss::rmse || loss == data::Loss::relative_rmse; }
constexpr bool is_relative(data::Loss loss) {
  return loss == data::Loss::relative_rmse || loss == data::Loss::relative_mae;
}

constexpr double sign(double value) { return (value > 0) - (value < 0); }

template <class Value>
struct Penalty {
  Value value;
  Value slope;  ///< The derivative by the prediction.
};

/// What one prediction adds to any loss but `cross_entropy`, before the mean and the root.
template <class Value>
Penalty<Value> penalty(data::Loss loss, const Value& prediction, const Value& target) {
  const Value error = prediction - target;
  switch (loss) {
    case data::Loss::relative_rmse: {
      const Value relative = error / target;
      return {relative * relative, 2.0 * relative / target};
    }
    case data::Loss::mae:
      return {abs(error), sign(error)};
    case data::Loss::relative_mae:
      return {abs(error / target), sign(error) / abs(target)};
    case data::Loss::pseudo_huber: {
      // This is root − 1, without its cancellation for small errors.
      const Value root = sqrt(1.0 + error * error);
      return {error * error / (root + 1.0), error / root};
    }
    case data::Loss::logistic:
      return {0.5 * (abs(prediction) + prediction) - prediction * target + log1p(exp(-abs(prediction))),
              1.0 / (1.0 + exp(-prediction)) - target};
    default:
      return {error * error, 2.0 * error};
  }
}

/// A step descends the loss of its batch, root and all. Given the sum of the batch's `count` penalties, this is the
/// factor that turns the sum's gradient into that loss's.
template <class Value>
Value batch_factor(data::Loss loss, const Value& sum, double count) {
  constexpr double kFloor = 1e-24;  // A perfect batch has no gradient, and must not make 0 / 0 of it.
  return is_rooted(loss) ? 0.5 / sqrt(sum * count + kFloor) : 0.0 * sum + 1.0 / count;
}

/// The loss of some events, from the sum of their weighted penalties and of those penalties' weights. Events that all
/// weigh nothing have a sum of 0, unless the model has diverged.
inline double mean_loss(data::Loss loss, double sum, double weight) {
  const double mean = weight > 0 ? sum / weight : sum;
  return is_rooted(loss) ? sqrt(mean) : mean;
}

}  // namespace qrace::nn
