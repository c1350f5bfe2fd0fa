#pragma once

#include <span>
#include <vector>

#include "worker/families/vpboost/learner.hpp"
#include "worker/models/sum.hpp"

namespace qrace::vpboost {

/// What became of one learner.
struct Trial {
  enum class Verdict { accepted, poor_ratio, overfits, diverged };

  Verdict verdict = Verdict::accepted;
  double lambda = 0;  ///< That it was trained with.
  double ratio = 0;   ///< The fall of the training loss, over the fall that the quadratic model predicted.
};

/// One instance: its sum so far, its trust region, and when to stop. It trains nothing itself.
class Booster {
 public:
  Booster(host_loop::CohortEngine& engine, const Recipe& recipe, Seed seed);

  /// The events to fit, then those to validate on.
  std::span<const std::uint32_t> subsample() const { return subsample_; }
  bool is_done() const;

  /// It lasts until the next `judge`.
  LearnerTask task() const;
  /// Accepts or rejects the learner of that task, given its predictions for the subsample.
  void judge(nn::Network learner, std::span<const double> moves);

  const std::vector<Trial>& trials() const { return trials_; }
  /// The sum and its curve of training losses, one a learner. The caller scores it, unless it has diverged.
  models::TrainedSum result() const;

 private:
  std::span<const std::uint32_t> fitted() const { return subsample().first(recipe_->fit_size()); }
  Quadratic expand(std::span<const double> predictions) const;
  double validate(std::span<const double> predictions) const;

  const data::Dataset* data_;
  const Recipe* recipe_;
  Seed seed_;
  std::vector<std::uint32_t> subsample_;
  nn::Scaling scaling_;
  std::vector<double> predictions_;  ///< Of the sum, for the subsample.
  Quadratic quadratic_;
  double validation_loss_;
  double lambda_;
  std::size_t poor_ratios_ = 0;  ///< Since the last accepted learner.
  std::size_t idle_trials_ = 0;  ///< The other trials since the validation loss last fell by enough.
  models::NetworkSum sum_;
  std::vector<float> curve_;
  std::vector<Trial> trials_;
};

}  // namespace qrace::vpboost
