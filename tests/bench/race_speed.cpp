// The time that a race itself takes, and the exact error probability of its rank tables.
// The target is 0.2 s for 6,912 candidates, and the same for each candidate among 100,000.

#include <benchmark/benchmark.h>

#include <cmath>

#include "scheduler/race/audit.hpp"
#include "scheduler/race/bounds/ranks.hpp"
#include "scheduler/replay/replay.hpp"

namespace qrace {
namespace {

Table made_up_table(std::size_t candidates) {
  Random random(7);
  Table table;
  for (std::size_t candidate = 0; candidate < candidates; ++candidate) {
    const double typical = 1 + 0.1 * std::exp(1.5 * random.normal());
    for (double& loss : table.losses.emplace_back(100)) loss = typical * std::exp(0.03 * random.normal());
  }
  return table;
}

void race(benchmark::State& state, study::Rule rule) {
  const Table table = made_up_table(state.range(0));
  std::uint64_t runs = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    runs += replay(table, {.rule = rule}, {.slots = 1024}, runs).summary.runs;
  }
  state.counters["runs"] = benchmark::Counter(runs, benchmark::Counter::kAvgIterations);
  state.SetItemsProcessed(runs);
}

void rank_tables(benchmark::State& state, double quantile, double rival_quantile) {
  const study::Guarantee guarantee{.quantile = quantile, .rival_quantile = rival_quantile};
  const auto levels = study::levels_of(guarantee, new_lineup({guarantee}, state.range(0)).groups)[0];
  RankTables tables;
  for ([[maybe_unused]] const auto iteration : state) {
    Ranks ranks(guarantee, levels);
    state.counters["cap"] = ranks.reach(study::kMostInstances);
    tables = ranks.tables();
  }
  const auto [ceiling, floor] = table_errors(guarantee, tables, levels.coin);
  state.counters["error_percent"] = 100 * (state.range(0) * ceiling + floor);
}

BENCHMARK_CAPTURE(race, certified, study::Rule::certified)->Arg(6912)->Arg(100'000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(race, lockstep, study::Rule::lockstep)->Arg(6912)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(race, exhaustive, study::Rule::exhaustive)->Arg(100'000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(rank_tables, defaults, 0.9, 0.95)->Arg(48)->Arg(6912)->Arg(100'000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(rank_tables, median, 0.5, 0.55)->Arg(6912)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(rank_tables, high_quantile, 0.999, 0.9995)->Arg(6912)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(rank_tables, narrow_gap, 0.5, 0.51)->Arg(6912)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace qrace

BENCHMARK_MAIN();
