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
  std::vector<double> scores;  ///< Each candidate's criterion.
  double best_score = kInfinity;
  double best_rival = kInfinity;  ///< q*: the least rival quantile; the least score under other criteria.
};

Truth truth_of(const Table& table, const study::Guarantee& guarantee);

/// Whether the certificate, full or partial, says anything false.
bool is_wrong(const Summary& summary, const study::Guarantee& guarantee, const Truth& truth);

/// The expected runs below which no method can give this quantile guarantee on this table. See docs/theory.md.
double least_expected_runs(const Table& table, const study::Guarantee& guarantee, const Truth& truth);

struct ReplayOptions {
  std::uint32_t slots = 1;  ///< Trainings at a time. Each takes one unit of time.
  std::optional<std::uint64_t> max_runs;
};

struct Replayed {
  Summary summary;
  std::uint64_t runs_trained = 0;  ///< Counted or not.
  std::uint64_t makespan = 0;
};

/// The loss of a run: a function of the seed and the run alone, so every rule and number of slots meets the same.
double drawn_loss(const Table& table, Seed seed, RunId run);

Replayed replay(const Table& table, const study::RaceConfig& config, const ReplayOptions& options, Seed seed);

}  // namespace qrace
