#include "scheduler/replay/replay.hpp"

#include <algorithm>
#include <numeric>

#include "scheduler/race/forecast.hpp"
#include "scheduler/race/podium.hpp"
#include "scheduler/race/race.hpp"
#include "scheduler/race/surrogate.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/replay/points.hpp"

namespace qrace {
namespace {

/// The surrogate chooses among at most this many rows, beside those that it needs.
constexpr std::size_t kMostProspects = 20'000;

std::vector<double> costs_in(const Table& table, const study::Guarantee& guarantee) {
  std::vector<double> costs;
  if (guarantee.cheapest.empty()) return costs;
  for (const Json& point : points_of(table.names)) {
    if (!point.value(guarantee.cheapest, Json()).is_number()) {
      throw InputError(R"(--cheapest: "{0}" has no number "{1}"; its name needs {1}=NUMBER, which a column among )"
                       "--candidate-columns gives",
                       table.names[costs.size()], guarantee.cheapest);
    }
    costs.push_back(point[guarantee.cheapest]);
  }
  return costs;
}

/// A race on some of a table's rows.
class TableRace {
 public:
  TableRace(const Table& table, const study::RaceConfig& config, std::optional<std::uint64_t> max_runs, Seed seed)
      : guarantee_(config.guarantee),
        certifies_(study::certifies(config)),
        seed_(seed),
        rows_(table.losses.size()),
        costs_(costs_in(table, guarantee_)) {
    Lineup lineup = new_lineup(config, static_cast<double>(rows_.size()), split(seed, "coin"));
    std::iota(rows_.begin(), rows_.end(), 0);
    raced_ = lineup.candidates;
    if (raced_ < rows_.size()) Random(split(seed, "sample")).sample_to_front(std::span(rows_), rows_.size());
    if (lineup.groups[0].places > 0) {
      points_ = points_of(table.names);
      points_.resize(rows_.size(), Json::object());
    }
    lineup.costs = costs_;  // There is no sample under `cheapest`, so each row is the candidate of its number.
    race_.emplace(config, lineup, max_runs);
  }

  Race* operator->() { return &*race_; }
  std::uint32_t row_of(std::uint32_t candidate) const { return rows_[candidate]; }

  void supply_proposals() {
    while (const auto count = race_->wanted_proposals()) {
      const auto rest = std::span(rows_).subspan(raced_, std::min(rows_.size() - raced_, kMostProspects + count));
      const std::vector<std::uint32_t> before(rest.begin(), rest.end());
      const auto order = rank_by_promise(points_at(std::span(rows_).first(raced_)), race_->losses(), points_at(rest),
                                         split(seed_, raced_));
      std::ranges::transform(order, rest.begin(), [&](std::uint32_t position) { return before[position]; });
      raced_ += count;
      race_->add_proposals();
    }
  }

  void add_outcome(Replayed& result) const {
    result.summary = race_->summary();
    if (result.summary.winner) result.summary.winner = row_of(*result.summary.winner);
    if (!certifies_) return;
    std::vector<Interval> bounds;
    for (const auto& candidate : race_->standing().candidates) bounds.push_back({candidate.floor, candidate.ceiling});
    const Podium podium = podium_of(guarantee_, bounds, costs_);
    for (const auto place : podium.places) result.places.push_back({row_of(place), bounds[place].ceiling});
    if (podium.open == Question::none && podium.holder)
      result.cheapest = {*podium.holder, bounds[*podium.holder].ceiling};
  }

 private:
  std::vector<const Json*> points_at(std::span<const std::uint32_t> rows) const {
    std::vector<const Json*> points(rows.size());
    std::ranges::transform(rows, points.begin(), [&](std::uint32_t row) { return &points_[row]; });
    return points;
  }

  const study::Guarantee& guarantee_;
  bool certifies_;
  Seed seed_;
  std::vector<std::uint32_t> rows_;  ///< Those of the race's candidates, and then the rest.
  std::size_t raced_ = 0;
  std::vector<double> costs_;
  std::vector<Json> points_;
  std::optional<Race> race_;
};

}  // namespace

Truth truth_of(const Table& table, const study::Guarantee& guarantee) {
  Truth truth{.costs = costs_in(table, guarantee)};
  for (const auto& losses : table.losses) {
    const double own = truth.scores.emplace_back(score(guarantee, losses));
    truth.best_score = std::min(truth.best_score, own);
    truth.rival_scores.push_back(study::by_quantile(guarantee) ? sample_quantile(losses, guarantee.rival_quantile)
                                                               : own);
  }
  auto rivals = truth.rival_scores;
  const auto top =
      rivals.begin() + static_cast<std::ptrdiff_t>(study::top_count(guarantee, static_cast<double>(rivals.size()))) - 1;
  std::ranges::nth_element(rivals, top);
  truth.best_rival = *top;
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

bool is_wrong(const Replayed& race, const study::Guarantee& guarantee, const Truth& truth) {
  auto rivals = truth.rival_scores;
  for (const auto& [candidate, bound] : guarantee.winners > 1 ? race.places : std::vector<Placing>()) {
    const double held = guarantee.tight_bound ? bound : truth.scores[candidate];
    if (truth.scores[candidate] > bound || held > study::tolerated(guarantee, std::ranges::min(rivals))) return true;
    rivals[candidate] = kInfinity;
  }
  if (race.cheapest) {
    const auto [cheapest, bound] = *race.cheapest;
    if (truth.scores[cheapest] > bound) return true;
    for (std::size_t j = 0; j < rivals.size(); ++j) {
      const bool good_enough =
          !passed_over(guarantee, truth.rival_scores[j], study::with_slack(guarantee, truth.best_score));
      if (good_enough && truth.costs[j] < truth.costs[cheapest]) return true;
    }
  }
  return is_wrong(race.summary, guarantee, truth);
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
  TableRace race(table, config, options.max_runs, seed);
  Replayed result;
  std::vector<RunId> running;
  for (; !race->finished(); ++result.makespan) {
    running.clear();
    while (running.size() < options.slots) {
      auto run = race->next_request();
      if (!run) run = race->next_look_ahead();
      if (!run) break;
      running.push_back(*run);
    }
    if (running.empty()) throw Error("the race is unfinished and asks for no run");
    for (const RunId run : running)
      race->record(run, drawn_loss(table, seed, {race.row_of(run.candidate), run.instance}));
    race.supply_proposals();
    result.runs_trained += running.size();
  }
  race.add_outcome(result);
  return result;
}

}  // namespace qrace
