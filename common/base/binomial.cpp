#include "common/base/binomial.hpp"

#include <boost/math/special_functions/beta.hpp>

namespace qrace {
namespace {

constexpr int kHalvings = 50;

/// Pr[fewer than `count` succeed], for a count from 1 to `trials`.
double chance_of_fewer(std::size_t trials, double chance, std::size_t count) {
  return boost::math::ibetac(static_cast<double>(count), static_cast<double>(trials - count + 1), chance);
}

}  // namespace

std::size_t sure_successes(std::size_t trials, double chance, double risk) {
  std::size_t sure = 0;
  for (std::size_t unsure = trials + 1; sure + 1 < unsure;) {
    const std::size_t middle = (sure + unsure) / 2;
    (chance_of_fewer(trials, chance, middle) <= risk ? sure : unsure) = middle;
  }
  return sure;
}

double chance_limit(std::size_t trials, std::size_t successes, double risk) {
  if (successes >= trials) return 1;
  double low = 0;
  double high = 1;
  for (int step = 0; step < kHalvings; ++step) {
    const double middle = (low + high) / 2;
    (chance_of_fewer(trials, middle, successes + 1) <= risk ? high : low) = middle;
  }
  return high;
}

}  // namespace qrace
