#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "scheduler/race/bounds/bounds.hpp"

// Logs store no table for these bounds, and `verify` recomputes them: a change here needs a new log format.
namespace qrace {
namespace {

constexpr std::size_t kBettors = 14;
constexpr int kNewtonSteps = 3;

/// The fraction of its wealth that a bettor risks on each value.
double stake(std::size_t bettor) { return std::ldexp(0.9, -static_cast<int>(bettor)); }

/// A lower confidence sequence for the mean of values in [0, 1]. See "The capped mean" in docs/theory.md.
/// If the mean is m, bettor k's log wealth is gains_[k] − stake(k) · exposure_ · m.
class BettingFloor {
 public:
  double add(double value, std::uint32_t earlier_values, double level) {
    const double guess = (sum_ + 0.5) / (earlier_values + 1);
    sum_ += value;
    exposure_ += 1 / guess;
    for (std::size_t k = 0; k < kBettors; ++k) gains_[k] += stake(k) + std::log1p(stake(k) * (value / guess - 1));
    for (int step = 0; step < kNewtonSteps && raise(level);) ++step;
    return floor_;
  }

 private:
  /// The log of the bettors' wealth is convex and falls with m, so Newton's step never passes a mean that is plausible.
  bool raise(double level) {
    std::array<double, kBettors> logs{};
    for (std::size_t k = 0; k < kBettors; ++k) logs[k] = gains_[k] - stake(k) * exposure_ * floor_;
    const double most = std::ranges::max(logs);
    double wealth = 0;
    double slope = 0;
    for (std::size_t k = 0; k < kBettors; ++k) {
      const double part = std::exp(logs[k] - most);
      wealth += part;
      slope += part * stake(k) * exposure_;
    }
    const double excess = most + std::log(wealth / kBettors * level);
    if (excess <= 0) return false;
    floor_ += excess * wealth / slope;
    return true;
  }

  double floor_ = 0;
  double sum_ = 0;
  double exposure_ = 0;
  std::array<double, kBettors> gains_{};
};

class MeanBounds final : public Bounds {
 public:
  MeanBounds(const study::Guarantee& guarantee, std::span<const study::Group> groups)
      : cap_(guarantee.loss_cap.value()),
        groups_(groups.begin(), groups.end()),
        levels_(study::levels_of(guarantee, groups)),
        floors_(study::capacity_of(groups)),
        headrooms_(floors_.size()) {}

  std::uint32_t first_floor(std::uint32_t /*candidate*/) const override { return 1; }

  std::uint32_t capped(std::uint32_t /*candidate*/, std::uint32_t runs) override {
    return std::min(runs, study::kMostInstances);
  }

  Interval add(RunId run, RunLoss loss) override {
    const study::Levels& levels = levels_[study::role_of(groups_, run.candidate).levels];
    const double low = std::min(loss.for_floor(), cap_) / cap_;
    const double high = std::min(loss.for_ceiling(), cap_) / cap_;
    return {.floor = cap_ * floors_[run.candidate].add(low, run.instance, levels.floor),
            .ceiling = cap_ * (1 - headrooms_[run.candidate].add(1 - high, run.instance, levels.ceiling))};
  }

 private:
  double cap_;
  std::vector<study::Group> groups_;
  std::vector<study::Levels> levels_;
  std::vector<BettingFloor> floors_;
  std::vector<BettingFloor> headrooms_;  ///< Floors on the distance to the cap.
};

}  // namespace

std::unique_ptr<Bounds> mean_bounds(const study::Guarantee& guarantee, std::span<const study::Group> groups) {
  return std::make_unique<MeanBounds>(guarantee, groups);
}

}  // namespace qrace
