#include "scheduler/race/rules/leader_estimator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

// Survivors are ranked by a gloomy outlook, and the aim is a hopeful one: both in standard errors.
constexpr double kRankingErrors = 0.6;
constexpr double kAimErrors = 0.7;
/// Among thousands, some look good for a few runs by luck. This many widths of noise, over √runs, outweigh that.
constexpr double kLuck = 1;
// The front-runners hold this share of all runs between them, so they are many at first and one at the end.
constexpr double kFrontShare = 0.012;
constexpr double kMostFrontRuns = 200;
/// The aim is this quantile of the front-runners' hopes, look by look, and then their greatest. An aim that is too
/// high wastes runs, and one that is too low wastes rounds. The first look has only luck to go by, so it errs low by
/// itself; the next two find a wide front, with poor candidates at its back.
constexpr std::array kAimQuantiles{1.0, 0.5, 0.75};

}  // namespace

Front LeaderEstimator::look(const Ledger& ledger, std::span<const std::uint32_t> survivors) {
  sightings_.resize(ledger.size());
  std::vector<std::pair<double, std::uint32_t>> ranking;
  for (const auto candidate : survivors) {
    const CandidateState& state = ledger[candidate];
    Estimate& sighting = sightings_[candidate];
    if (sighting.runs != state.runs()) {
      sighting = {state.runs(), outlook(ledger.guarantee(), state.losses, kRankingErrors)};
    }
    ranking.emplace_back(sighting.outlook + kLuck * noise_ / std::sqrt(sighting.runs), candidate);
  }
  std::ranges::make_heap(ranking, std::greater());

  Front front{.leader = ranking[0].second};
  std::vector<double> hopes;
  const double enough = std::min(kMostFrontRuns, kFrontShare * ledger.runs());
  for (double held = 0; !ranking.empty() && held < enough; ranking.pop_back()) {
    std::ranges::pop_heap(ranking, std::greater());
    const auto candidate = front.runners.emplace_back(ranking.back().second);
    const CandidateState& state = ledger[candidate];
    held += state.runs();
    if (state.runs() > ledger[front.leader].runs()) front.leader = candidate;
    hopes.push_back(outlook(ledger.guarantee(), state.losses, -kAimErrors));
  }
  std::ranges::sort(front.runners);
  front.aim = sample_quantile(hopes, looks_ < kAimQuantiles.size() ? kAimQuantiles[looks_] : 1);
  ++looks_;

  const auto& losses = ledger[front.leader].losses;
  const double width = sample_quantile(losses, 0.84) - sample_quantile(losses, 0.16);
  noise_ = std::isfinite(width) ? width : 0;
  return front;
}

}  // namespace qrace
