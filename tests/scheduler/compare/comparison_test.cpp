#include "scheduler/compare/comparison.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "common/base/random.hpp"

namespace qrace::compare {
namespace {

/// A candidate as its quantile function.
using Quantiles = std::function<double(double)>;

Quantiles uniform(double least, double failing = 0) {
  return [=](double level) { return level > 1 - failing ? kInfinity : least + level; };
}

struct Tally {
  std::map<Result, int> results;
  std::array<int, 2> favoured{};
  int wrong = 0;
  std::uint32_t most_steps = 0;
};

bool is_true(const Comparison& comparison, const std::array<Quantiles, 2>& truth) {
  const auto& terms = comparison.guarantee();
  const auto one = comparison.favourite().value_or(0);
  const auto no_worse = [&](std::size_t side) {
    return truth[side](terms.quantile) <= study::tolerated(terms, truth[1 - side](terms.rival_quantile));
  };
  for (std::size_t side = 0; side < 2; ++side) {
    const auto& limits = comparison.sides()[side].limits;
    if (truth[side](terms.quantile) < limits.floor || truth[side](terms.quantile) > limits.ceiling) return false;
  }
  switch (comparison.result()) {
    case Result::better:
      return truth[one](terms.quantile) < truth[1 - one](terms.quantile);
    case Result::tie:
      return no_worse(0) && no_worse(1);
    case Result::no_worse:
      return no_worse(one);
    case Result::unreliable:
      return truth[0](terms.rival_quantile) == kInfinity && truth[1](terms.rival_quantile) == kInfinity;
    case Result::undecided:
      break;
  }
  return true;
}

/// `doubts` is the share of the first candidate's runs that a machine spoils once.
Tally simulate(const std::array<Quantiles, 2>& truth, int repeats, double doubts = 0) {
  Tally tally;
  Random random(1);
  for (int i = 0; i < repeats; ++i) {
    Comparison comparison({}, {});
    while (!comparison.finished()) {
      const bool spoilt = random.uniform() < doubts;
      comparison.add({RunLoss(truth[0](random.uniform()), spoilt), truth[1](random.uniform())});
    }
    ++tally.results[comparison.result()];
    if (comparison.favourite()) ++tally.favoured[*comparison.favourite()];
    tally.wrong += !is_true(comparison, truth);
    tally.most_steps = std::max(tally.most_steps, comparison.steps());
  }
  return tally;
}

TEST(Comparison, IsWrongNoMoreOftenThanItsConfidenceAllows) {
  constexpr int kRepeats = 400;
  // Twins, where "better" is false; and a pair just too far apart for a tie.
  for (const double shift : {0.0, 0.071}) {
    auto tally = simulate({uniform(1), uniform(1 + shift)}, kRepeats);
    EXPECT_LE(tally.wrong, 0.05 * kRepeats) << shift;
    EXPECT_EQ(tally.results[Result::undecided], 0);
    EXPECT_LT(tally.most_steps, 2500);
    EXPECT_GT(tally.results[shift == 0 ? Result::tie : Result::better], 0.8 * kRepeats);
  }
}

TEST(Comparison, FindsAClearWinQuickly) {
  auto tally = simulate({uniform(3), uniform(1)}, 20);
  EXPECT_EQ(tally.results[Result::better], 20);
  EXPECT_EQ(tally.favoured[1], 20);
  EXPECT_LT(tally.most_steps, 80);
}

TEST(Comparison, CallsNoTieBetweenTwoThatBothFailNowAndThen) {
  auto tally = simulate({uniform(1, 0.07), uniform(10, 0.07)}, 50);
  EXPECT_EQ(tally.results[Result::tie], 0);
  EXPECT_GT(tally.favoured[0], 25);
  EXPECT_EQ(simulate({uniform(1, 0.5), uniform(10, 0.5)}, 10).results[Result::unreliable], 10);
}

TEST(Comparison, IsNotDecidedByAMachinesFailures) {
  auto tally = simulate({uniform(1), uniform(1.2)}, 50, 0.3);
  EXPECT_EQ(tally.favoured[1], 0);
  EXPECT_LE(tally.wrong, 2);
}

TEST(Comparison, JudgesCappedMeansAndStopsAtItsBudget) {
  Random random(1);
  Comparison means({.criterion = study::Criterion::mean, .loss_cap = 4}, {});
  while (!means.finished()) means.add({2 + random.uniform(), 1 + random.uniform()});
  EXPECT_EQ(means.result(), Result::better);
  EXPECT_EQ(means.favourite(), 1);

  Comparison brief({}, 21);
  while (!brief.finished()) brief.add({1.0, 2.0});
  EXPECT_EQ(brief.steps(), 10);
  EXPECT_EQ(brief.result(), Result::undecided);
  EXPECT_THROW(Comparison({.rival_quantile = 0.9}, {}), InputError);
}

}  // namespace
}  // namespace qrace::compare
