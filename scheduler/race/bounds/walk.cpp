#include "scheduler/race/bounds/walk.hpp"

namespace qrace {
namespace {

/// Counts less likely than this are not followed one by one.
constexpr double kNegligibleBelow = 1e-24;
constexpr double kNegligibleAbove = 1e-60;

}  // namespace

void Walk::step() {
  if (mass_.empty()) return;
  // Both cuts move paths towards the boundary, so they can only overstate the probability of being stopped.
  std::size_t first = 0;
  for (; first + 1 < mass_.size() && mass_[first] < kNegligibleBelow; ++first) mass_[first + 1] += mass_[first];
  for (; mass_.size() > first + 1 && mass_.back() < kNegligibleAbove; mass_.pop_back()) stopped_ += mass_.back();
  lowest_ += first;

  const std::size_t size = mass_.size() - first;
  const double* before = mass_.data() + first;
  const double hit = rate_;
  const double miss = 1 - rate_;
  scratch_.resize(size + 1);
  scratch_[0] = before[0] * miss;
  for (std::size_t i = 1; i < size; ++i) scratch_[i] = before[i] * miss + before[i - 1] * hit;
  scratch_[size] = before[size - 1] * hit;
  mass_.swap(scratch_);
}

void Walk::stop_from(std::uint32_t hits) {
  for (; !mass_.empty() && lowest_ + mass_.size() > hits; mass_.pop_back()) stopped_ += mass_.back();
}

void Walk::stop_share(double share) {
  for (std::size_t i = lowest_ == 0 ? 1 : 0; i < mass_.size(); ++i) {
    stopped_ += share * mass_[i];
    mass_[i] *= 1 - share;
  }
}

std::uint32_t Walk::fewest_within(double level) const {
  std::size_t kept = mass_.size();
  for (double total = stopped_; kept > 0 && total + mass_[kept - 1] <= level; --kept) total += mass_[kept - 1];
  return lowest_ + kept;
}

}  // namespace qrace
