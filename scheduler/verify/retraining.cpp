#include "scheduler/verify/retraining.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>

#include "scheduler/race/bounds/bounds.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {

std::vector<RunId> fresh_runs(std::uint32_t candidate, std::uint32_t count) {
  std::vector<RunId> runs(count);
  for (std::uint32_t i = 0; i < count; ++i) runs[i] = {candidate, study::kMostInstances + i};
  return runs;
}

Retraining judge_retraining(const study::Guarantee& guarantee, double bound, std::span<const double> losses) {
  Retraining result{.runs = losses.size()};
  for (const double loss : losses) result.within += loss <= bound;
  if (study::by_quantile(guarantee)) {
    // Clopper and Pearson's interval.
    using Binomial = boost::math::binomial_distribution<>;
    const double tail = (1 - guarantee.confidence) / 2;
    result.estimate = static_cast<double>(result.within) / result.runs;
    result.low = Binomial::find_lower_bound_on_p(result.runs, result.within, tail);
    result.high = Binomial::find_upper_bound_on_p(result.runs, result.within, tail);
    result.consistent = result.high >= guarantee.quantile;
    return result;
  }
  if (std::ranges::min(losses) < 0)
    throw Error("a fresh training has a negative loss, which a certified mean rules out");
  const auto means = mean_bounds(guarantee, std::array{study::group_without_reserve(guarantee, 1)});
  Interval interval;
  for (RunId run; run.instance < losses.size(); ++run.instance) interval = means->add(run, losses[run.instance]);
  result.estimate = score(guarantee, losses);
  result.low = std::max(interval.floor, 0.0);
  result.high = std::min(interval.ceiling, *guarantee.loss_cap);
  result.consistent = result.low <= bound;
  return result;
}

}  // namespace qrace
