#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.hpp"

namespace qrace::vpboost {

/// The second-order model of the loss around some predictions: if those of an event move by d, its weighted penalty
/// moves by sᵀd + ½ dᵀ(diag(c) − u uᵀ)d. An event is known by its place among those that the model was made for.
struct Quadratic {
  std::size_t outputs = 1;
  // These three are [place][output].
  std::vector<double> slopes;      ///< s
  std::vector<double> curvatures;  ///< c
  std::vector<double> couplings;   ///< u, which only the softmax has; else empty.
  double mean_penalty = 0;
  /// A typical curvature of each output, above 0. λ is in these units, so it means the same for any loss and data.
  std::vector<double> stiffness;

  /// Replaces `moves` of the predictions of the events at `places`, [event][output], by the model's gradient there.
  void gradient(std::span<const std::uint32_t> places, std::span<double> moves) const;
  /// The mean change of the penalties that it predicts for `moves`, which are [place][output].
  double change(std::span<const double> moves) const;
};

/// `predictions` are [place][output]. Without `coupled`, the softmax's Hessian is cut down to its diagonal.
Quadratic expand_loss(const data::Dataset& data, std::span<const std::uint32_t> events,
                      std::span<const double> predictions, bool coupled = true);

}  // namespace qrace::vpboost
