#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "scheduler/report/box.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace::wording {
namespace {

/// With more of its losses at the cap, a mean says more of the cap than of the candidate.
constexpr double kMostCapped = 0.1;

/// The share of the front runner's counted losses that are above `limit`.
double share_above(const Facts& facts, double limit) {
  const auto& losses = facts.losses[*facts.front];
  return static_cast<double>(std::ranges::count_if(losses, [&](double loss) { return loss > limit; })) / losses.size();
}

}  // namespace

/// Losses at the cap are all alike to the race, so under a low cap any candidate may win.
MaybeCaution low_cap(const Facts& facts) {
  if (!has_bound(facts.log) || !facts.guarantee.loss_cap) return {};
  const double cap = *facts.guarantee.loss_cap;
  const double capped = share_above(facts, std::nextafter(cap, -kInfinity));
  if (capped <= kMostCapped) return {};
  return fmt::format(
      "{:.1f}% of the {}'s own losses are at or above the loss_cap of {}. The race cannot tell such losses apart, so "
      "another candidate may be much better: raise loss_cap above the loss of a sound training",
      100 * capped, front_title(facts.log), cap);
}

/// Rivals are judged at `rival_quantile`. If even the winner's loss there is a failed run's, all of theirs may be.
MaybeCaution weak_comparison(const Facts& facts) {
  const auto& guarantee = facts.guarantee;
  if (!has_bound(facts.log) || !study::by_quantile(guarantee)) return {};
  const double far = guarantee.ideal + far_above(facts.summary.loss_bound - guarantee.ideal);
  const double share = share_above(facts, far);
  if (share <= 1 - guarantee.rival_quantile) return {};
  return fmt::format(
      "{:.1f}% of the {}'s own trainings failed or missed the bound by far. If every candidate does so more than {} of "
      "the time, the comparison with rivals says little: lower rival_quantile towards quantile",
      100 * share, front_title(facts.log), percent(1 - guarantee.rival_quantile));
}

/// A trainer that ignores its seed makes one training look like hundreds.
MaybeCaution no_randomness(const Facts& facts) {
  if (!has_bound(facts.log)) return {};
  const auto& losses = facts.losses[*facts.front];
  if (losses.size() < 2 || std::ranges::count(losses, losses[0]) < std::ssize(losses)) return {};
  return fmt::format(
      "all {} of the {} had the very same {}. If they should be random, its trainer ignores its seed, and this says "
      "nothing of other seeds: a command gets one as {{seed}}",
      counted(losses.size(), "training"), front_title(facts.log), value_name(facts.guarantee));
}

}  // namespace qrace::wording
