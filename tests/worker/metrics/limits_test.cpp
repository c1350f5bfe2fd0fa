#include "worker/metrics/limits.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/base/binomial.hpp"
#include "common/base/random.hpp"
#include "common/base/run.hpp"

namespace qrace::metrics {
namespace {

constexpr double kRisk = 0.2;
constexpr int kDraws = 300;

using Source = std::function<Point(Random&)>;
using Statistic = std::function<double(const Sample&)>;

Sample draw(const Source& source, std::size_t count, Random& random) {
  Sample sample(count);
  for (Point& point : sample) point = source(random);
  sort_by_value(sample);
  return sample;
}

/// An upper limit must hold in all but kRisk of the draws, and come closer to the truth with more events.
void expect_covers(const Source& source, const Statistic& statistic, const Statistic& limit, double slack) {
  Random random(7);
  const Sample population = draw(source, 100'000, random);
  const double truth = statistic(population);
  const Source from_population = [&](Random& stream) { return population[stream.below(population.size())]; };
  int wrong = 0;
  for (int i = 0; i < kDraws; ++i) wrong += limit(draw(from_population, 300, random)) < truth;
  EXPECT_LE(wrong, kRisk * kDraws);
  EXPECT_NEAR(limit(draw(from_population, 20'000, random)), truth, slack * std::abs(truth));
}

Point skewed(Random& random) { return {std::exp(random.normal())}; }
Point coarse(Random& random) { return {std::round(4 * random.normal())}; }
Point scored(Random& random) {
  const bool is_signal = random.uniform() < 0.4;
  return {random.normal() + 2 * is_signal, 1, is_signal};
}

TEST(Limits, CappedMeanOfSkewedLosses) {
  const Source capped = [](Random& random) { return Point{std::min(20.0, skewed(random).value)}; };
  expect_covers(capped, mean, [](const Sample& sample) { return mean_limit(sample, 0, 20, 4, kRisk); }, 0.05);
}

TEST(Limits, MeanAllowsForAnEventThatWasNeverSeen) {
  const Sample zeros(1000);
  // With a chance of the limit for a loss of 1, all 1,000 losses are 0 at most as often as the risk.
  EXPECT_LE(std::pow(1 - mean_limit(zeros, 0, 1, 0, 0.01), 1000), 0.01);
}

TEST(Limits, WidthsOfSkewedAndOfTiedResiduals) {
  const Statistic iqr = [](const Sample& sample) { return quantile(sample, 0.75) - quantile(sample, 0.25); };
  for (const Source source : {skewed, coarse}) {
    expect_covers(source, sigma_eff, [](const Sample& sample) { return sigma_eff_limit(sample, kRisk); }, 0.15);
    expect_covers(source, iqr, [](const Sample& sample) { return iqr_limit(sample, kRisk); }, 0.1);
  }
}

TEST(Limits, AucAndBackgroundEfficiency) {
  expect_covers(
      scored, [](const Sample& sample) { return 1 - auc(sample); },
      [](const Sample& sample) { return 1 - auc_limit(sample, kRisk); }, 0.15);
  expect_covers(
      scored, [](const Sample& sample) { return background_efficiency(sample, 0.9); },
      [](const Sample& sample) { return background_efficiency_limit(sample, 0.9, kRisk); }, 0.15);
}

TEST(Limits, TooFewEventsProveNothing) {
  const Sample few{{0, 1, false}, {1, 1, true}, {2, 1, true}};
  EXPECT_EQ(sigma_eff_limit(few, 0.01), kInfinity);
  EXPECT_EQ(iqr_limit(few, 0.01), kInfinity);
  EXPECT_EQ(background_efficiency_limit(few, 0.9, 0.01), 1);
  EXPECT_EQ(auc_limit({}, 0.01), 0);
  EXPECT_EQ(mean_limit({}, 0, 3, 1, 0.01), 3);
}

TEST(Limits, BinomialCountsAreExact) {
  EXPECT_EQ(sure_successes(400, 0.1, 0.025), 29);
  EXPECT_EQ(sure_successes(35, 0.1, 0.025), 0);
  EXPECT_EQ(sure_successes(36, 0.1, 0.025), 1);
  EXPECT_NEAR(chance_limit(100, 0, 0.05), 1 - std::pow(0.05, 0.01), 1e-12);
}

}  // namespace
}  // namespace qrace::metrics
