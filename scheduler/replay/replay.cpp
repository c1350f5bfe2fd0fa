#include "scheduler/replay/replay.hpp"

#include <algorithm>

#include "scheduler/race/forecast.hpp"
#include "scheduler/race/race.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {

Truth truth_of(const Table& table, const study::Guarantee& guarantee) {
  Truth truth;
  for (const auto& losses : table.losses) {
    const double own = truth.scores.emplace_back(score(guarantee, losses));
    truth.best_score = std::min(truth.best_score, own);
    truth.best_rival = std::min(
        truth.best_rival, study::by_quantile(guarantee) ? sample_quantile(losses, guarantee.rival_quantile) : own);
  }
  return truth;
}

bool is_wrong(const Summary& summary, const study::Guarantee& guarantee, const Truth& truth) {
  if (summary.winner && truth.scores[*summary.winner] > summary.loss_bound) return true;
  switch (summary.status) {
    case Status::certified:
      return (guarantee.tight_bound ? summary.loss_bound : truth.scores[*summary.winner]) >
             study::tolerated(guarantee, truth.best_rival);
    case Status::none_qualifies:
      return acceptable(guarantee, truth.best_rival);
    default:
      return summary.floor > truth.best_rival;
  }
}

double least_expected_runs(const Table& table, const study::Guarantee& guarantee, const Truth& truth) {
  if (!acceptable(guarantee, truth.best_rival)) return 0;
  double runs = 0;
  for (std::size_t candidate = 0; candidate < table.losses.size(); ++candidate) {
    if (!guarantee.tight_bound && truth.scores[candidate] <= study::tolerated(guarantee, truth.best_rival)) continue;
    const auto& losses = table.losses[candidate];
    const double better = std::ranges::count_if(
        losses, [&](double loss) { return study::tolerated(guarantee, loss) < truth.best_score; });
    runs += runs_to_rule_out(guarantee, better / losses.size());
  }
  return runs;
}

double drawn_loss(const Table& table, Seed seed, RunId run) {
  const auto& losses = table.losses[run.candidate];
  return losses[Random(split(split(seed, run.candidate), run.instance)).below(losses.size())];
}

Replayed replay(const Table& table, const study::RaceConfig& config, const ReplayOptions& options, Seed seed) {
  Race race(config, table.losses.size(), options.max_runs);
  Replayed result;
  std::vector<RunId> running;
  for (; !race.finished(); ++result.makespan) {
    running.clear();
    while (running.size() < options.slots) {
      auto run = race.next_request();
      if (!run) run = race.next_look_ahead();
      if (!run) break;
      running.push_back(*run);
    }
    if (running.empty()) throw Error("the race is unfinished and asks for no run");
    for (const RunId run : running) race.record(run, drawn_loss(table, seed, run));
    result.runs_trained += running.size();
  }
  result.summary = race.summary();
  return result;
}

}  // namespace qrace
