#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/random.hpp"
#include "common/study/race_config.hpp"
#include "scheduler/race/standing.hpp"
#include "scheduler/replay/table.hpp"

namespace qrace {

/// What a race on a table is trying to find out.
struct Truth {
  std::vector<double> scores;        ///< Each candidate's criterion.
  std::vector<double> rival_scores;  ///< Its rival quantile; its score under other criteria.
  std::vector<double> costs;         ///< Under `cheapest`.
  double best_score = kInfinity;
  double best_rival = kInfinity;  ///< q*: the least rival score, or under `top_share` the M-th least.
};

/// Throws InputError if the names do not give the cost that `cheapest` asks for.
Truth truth_of(const Table& table, const study::Guarantee& guarantee);

/// A candidate that a race has certified, by its row in the table.
struct Placing {
  std::uint32_t candidate = 0;
  double bound = kInfinity;
};

struct Replayed {
  Summary summary;                 ///< Its winner is a row of the table.
  std::uint64_t runs_trained = 0;  ///< Counted or not.
  std::uint64_t makespan = 0;
  std::vector<Placing> places;  ///< The winner's is the first.
  std::optional<Placing> cheapest;
};

/// Whether the certificate, full or partial, says anything false of its winner.
bool is_wrong(const Summary& summary, const study::Guarantee& guarantee, const Truth& truth);
/// The same, or of its other places or its cheapest.
bool is_wrong(const Replayed& race, const study::Guarantee& guarantee, const Truth& truth);

/// The expected runs below which no method can certify this quantile against every candidate of this table. See
/// docs/theory.md.
double least_expected_runs(const Table& table, const study::Guarantee& guarantee, const Truth& truth);

struct ReplayOptions {
  std::uint32_t slots = 1;  ///< Trainings at a time. Each takes one unit of time.
  std::optional<std::uint64_t> max_runs;
};

/// The loss of a run: a function of the seed and the run alone, so every rule and number of slots meets the same.
double drawn_loss(const Table& table, Seed seed, RunId run);

Replayed replay(const Table& table, const study::RaceConfig& config, const ReplayOptions& options, Seed seed);

}  // namespace qrace
