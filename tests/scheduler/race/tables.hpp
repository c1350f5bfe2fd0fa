#pragma once

#include <cmath>
#include <vector>

#include "scheduler/race/race.hpp"
#include "scheduler/replay/replay.hpp"

// Tables for the tests of the race, and the plainest way to run one.
namespace qrace::tables {

/// A rule that is wrong 5% of the time passes this limit once in a thousand seeds.
inline constexpr int kRaces = 400;
inline constexpr int kMostWrong = 35;

/// 200 rows, of which `failures` are `failed`.
inline std::vector<double> failing(double usual, int failures, double failed = 10) {
  std::vector<double> losses(200, usual);
  std::fill_n(losses.begin(), failures, failed);
  return losses;
}

/// The first candidate has `first` as its losses, and all others have `rest`.
inline Table one_among(std::size_t candidates, std::vector<double> first, const std::vector<double>& rest) {
  Table table{.losses = std::vector(candidates, rest)};
  table.losses[0] = std::move(first);
  return table;
}

/// The best fails exactly 5% of its runs: a floor that is too bold drops it.
inline Table needle() { return one_among(10, failing(1, 10), failing(1.5, 0)); }

/// All but one fail 11% of their runs: a ceiling that is too bold certifies one of them.
inline Table cliff() { return one_among(10, failing(2, 0), failing(1, 22)); }

/// Noisy candidates at random; by chance they have ties, negative losses, heavy tails or failed runs.
inline Table mixed(Seed seed, std::size_t candidates) {
  Random random(seed);
  const double shift = random.below(3) == 0 ? -3 : 0;
  const bool tied = random.below(3) == 0;
  Table table;
  for (std::size_t candidate = 0; candidate < candidates; ++candidate) {
    const double typical = 1 + random.uniform();
    const double noise = random.below(4) == 0 ? 1 : 0.1;
    const double failure_rate = random.below(3) == 0 ? 0.2 * random.uniform() : 0;
    for (double& loss : table.losses.emplace_back(60)) {
      loss = typical * std::exp(noise * random.normal()) + shift;
      if (tied) loss = std::round(4 * loss) / 4;
      if (random.uniform() < failure_rate) loss = kInfinity;
    }
  }
  return table;
}

/// Answers each request at once.
inline Standing run_in_order(const Table& table, const study::RaceConfig& config, Seed seed = 1,
                             std::optional<std::uint64_t> max_runs = {}) {
  Race race(config, table.losses.size(), max_runs);
  while (const auto run = race.next_request()) race.record(*run, drawn_loss(table, seed, *run));
  return race.standing();
}

inline std::vector<std::vector<double>> counted_in(const Standing& standing, const Table& table, Seed seed = 1) {
  std::vector<std::vector<double>> losses(standing.candidates.size());
  for (std::uint32_t candidate = 0; candidate < losses.size(); ++candidate) {
    for (std::uint32_t instance = 0; instance < standing.candidates[candidate].runs; ++instance) {
      losses[candidate].push_back(drawn_loss(table, seed, {candidate, instance}));
    }
  }
  return losses;
}

/// Every number in a standing, for comparison.
inline std::vector<double> flattened(const Standing& standing) {
  std::vector<double> all;
  const auto add = [&](auto... values) { (all.push_back(static_cast<double>(values)), ...); };
  const auto add_summary = [&](const Summary& s) {
    add(s.status, s.winner.value_or(-1), s.loss_bound, s.floor, s.runs, s.rounds, s.survivors, s.parked);
  };
  add_summary(standing.summary);
  for (const auto& c : standing.candidates) add(c.runs, c.ceiling, c.floor, c.score, c.fate, c.last_round);
  for (const auto& round : standing.rounds) {
    add_summary(round.summary);
    add(round.threshold);
  }
  return all;
}

}  // namespace qrace::tables
