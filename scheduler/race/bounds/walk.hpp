#pragma once

#include <cstdint>
#include <vector>

namespace qrace {

/// The exact distribution of the number of hits in a series of trials, among the paths that no boundary has stopped.
/// It builds the rank tables, and proves them valid. A step takes time in the square root of the number of steps.
class Walk {
 public:
  /// Each trial is a hit with probability `rate`.
  explicit Walk(double rate) : rate_(rate) {}

  /// Adds a trial.
  void step();

  /// Stops the paths with at least `hits` hits.
  void stop_from(std::uint32_t hits);

  /// Stops this share of the paths that have any hit.
  void stop_share(double share);

  /// The fewest hits from which paths can be stopped while `stopped()` stays at most `level`.
  std::uint32_t fewest_within(double level) const;

  /// The probability that a path has been stopped.
  double stopped() const { return stopped_; }

 private:
  double rate_;
  double stopped_ = 0;
  std::uint32_t lowest_ = 0;  ///< The hits that `mass_[0]` stands for.
  std::vector<double> mass_{1.0};
  std::vector<double> scratch_;
};

}  // namespace qrace
