#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/families/vpboost/algebra.hpp"
#include "worker/families/vpboost/quadratic.hpp"

namespace qrace::vpboost {

/// Variable projection for a learner A(x) w, where A has the features and a 1 for each output. Over the events that
/// were added, g = mean Aᵀs and H = mean Aᵀ(diag(c) − u uᵀ)A. The best last layer is w* = −(H + Λ)⁻¹g, where Λ is λ
/// times each output's stiffness, and what it leaves is the projected objective ½ gᵀw*.
class Projection {
 public:
  /// `quadratic` must outlive it.
  Projection(const Quadratic& quadratic, std::size_t features);

  void clear();
  /// `features` are [event][feature], for the events at `places` of the quadratic.
  void add(std::span<const std::uint32_t> places, std::span<const float> features);

  /// Finds w*, and returns the projected objective.
  double solve(double lambda);
  /// The weight of each feature, and then the bias.
  std::span<const double> last_layer(std::size_t output) const { return {&last_layer_[output * pitch_], width_}; }

  /// Writes `factor` times the gradient of the projected objective by the features of the last `add`, whose `places`
  /// these are. As w* is a minimum, that is the partial derivative with w* held fixed.
  void gradient(std::span<const std::uint32_t> places, double factor, std::span<float> result);

 private:
  using Doubles = std::vector<double, boost::alignment::aligned_allocator<double, 64>>;

  void add_couplings(std::span<const std::uint32_t> places);
  /// Solves for the last layers of `count` outputs together.
  void solve_outputs(std::size_t first, std::size_t count, double lambda);

  const Quadratic* quadratic_;
  std::size_t width_;  ///< The features and the 1.
  std::size_t pitch_;
  std::size_t coupled_pitch_;  ///< 0 where the outputs are apart.
  // Sums over the events.
  std::size_t events_ = 0;
  Doubles pull_;          ///< Of Aᵀs, a row an output.
  Doubles grams_;         ///< Of Aᵀdiag(c)A, a block an output.
  Doubles coupled_gram_;  ///< Of Aᵀu uᵀA.
  Doubles last_layer_;    ///< A row an output.
  Doubles rows_;          ///< Those of the last `add`.
  // Room to work in.
  Doubles coupled_rows_;
  Doubles column_;
  Doubles matrix_;
};

}  // namespace qrace::vpboost
