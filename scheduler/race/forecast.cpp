#include "scheduler/race/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/random.hpp"
#include "scheduler/race/bounds/ranks.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {
namespace {

/// The work of one forecast is limited by these. A longer table is not built: its horizon stands in for its cap.
constexpr std::uint32_t kLongestTable = 15'000;
constexpr std::uint64_t kMostSimulatedRuns = 150'000;
constexpr std::uint32_t kMostSimulatedCandidates = 7'000;
constexpr std::uint32_t kMostSimulatedInLockstep = 50;
constexpr std::uint64_t kEnoughSimulatedRuns = 40'000;
constexpr std::size_t kMostSimulations = 15;
constexpr std::uint32_t kMostTwins = 6;

std::uint64_t halving_runs(std::uint64_t candidates, std::uint32_t warmup) {
  std::uint64_t runs = candidates * warmup;
  for (auto kept = candidates / 2; kept > 1; kept /= 2) runs += kept;
  return runs;
}

Ranks ranks_of(const study::Guarantee& guarantee, const study::Group& group) {
  return {guarantee, study::levels_of(guarantee, {&group, 1})[0]};
}

/// One candidate runs until it has a ceiling, and the others until they have a floor or, if `all_wait`, as long.
/// A share `heads` of them have a floor after one run.
double least_runs(const study::Guarantee& guarantee, const study::Group& group, bool all_wait, double heads) {
  const double candidates = group.size + group.places;
  if (!study::by_quantile(guarantee)) return candidates;
  Ranks ranks = ranks_of(guarantee, group);
  const auto first_rank = [&](const std::vector<std::uint32_t>& table) {
    std::uint32_t runs = 1;
    while (ranks.reach(runs) == runs && runs < study::kMostInstances && table[runs] == 0) ++runs;
    return static_cast<double>(runs);
  };
  const auto for_floor = std::lerp(first_rank(ranks.tables().floor), 1.0, heads);
  const auto for_ceiling = first_rank(ranks.tables().ceiling);
  return for_ceiling + (candidates - 1) * (all_wait ? std::max(for_floor, for_ceiling) : for_floor);
}

std::optional<std::uint32_t> most_runs_each(const study::Guarantee& guarantee, study::Group group) {
  if (!study::by_quantile(guarantee)) return std::nullopt;
  // A candidate that is drawn twice has the longest tables.
  group.repeats = std::isinf(group.space) ? 1 : 0;
  Ranks ranks(guarantee, study::levels_of(guarantee, {&group, 1}).back());
  if (const auto reached = ranks.reach(kLongestTable); reached < kLongestTable) return reached;
  return ranks.horizon() <= study::kMostInstances ? std::optional<std::uint32_t>(ranks.horizon()) : std::nullopt;
}

/// Typical losses lie about 50% above the best, and vary by half to twice `usual_noise` from run to run. Candidates
/// come in sets of `twins` that are nearly tied, as some axes of a grid hardly matter. The best is a third of any cap,
/// and a proposal is among the best few percent. These numbers were fitted to the races of the examples.
double made_up_loss(const study::Guarantee& guarantee, Seed seed, RunId run, std::uint32_t twins, bool proposed,
                    double usual_noise) {
  Random model(split(seed, run.candidate / twins));
  const double quality = proposed ? -2 + 0.5 * model.normal() : model.normal();
  const double noise = usual_noise * std::pow(4, model.uniform() - 0.5);
  Random candidate(split(model.bits(), run.candidate));
  const double typical = (1 + 0.5 * std::exp(0.9 * quality)) * std::exp(0.007 * candidate.normal());
  const double draw = Random(split(candidate.bits(), run.instance)).normal();
  return guarantee.loss_cap.value_or(3) / 3 * typical * std::exp(noise * draw);
}

Summary simulate(const study::RaceConfig& config, study::Group group, double usual_noise, Seed seed) {
  group.salt = split(seed, "coin");
  Lineup lineup{.groups = {group}, .candidates = group.size + group.places};
  for (Random random(split(seed, "costs")); lineup.costs.size() < lineup.candidates;)
    lineup.costs.push_back(random.uniform());
  const auto twins = std::clamp<std::uint32_t>(group.size / 8, 1, kMostTwins);
  Race race(config, lineup, kMostSimulatedRuns);
  while (const auto run = race.next_request()) {
    race.record(*run, made_up_loss(config.guarantee, seed, *run, twins, run->candidate >= group.size, usual_noise));
    if (run->instance >= kLongestTable) break;
  }
  return race.summary();
}

Summary median_race(const study::RaceConfig& config, const study::Group& group, double usual_noise) {
  std::vector<Summary> races;
  for (std::uint64_t work = 0; work < kEnoughSimulatedRuns && races.size() < kMostSimulations;) {
    work += races.emplace_back(simulate(config, group, usual_noise, races.size())).runs;
  }
  std::ranges::sort(races, {}, &Summary::runs);
  return races[races.size() / 2];
}

/// Simulates part of a large field, and takes the rest to be plainly worse. Over the families it takes the harmonic
/// mean, whose ratio to the true cost is 1 on average.
void add_likely(Forecast& result, study::RaceConfig config, const study::Group& group, const std::set<double>& noises) {
  const bool in_lockstep = config.rule == study::Rule::lockstep;
  const double unavoidable =
      least_runs(config.guarantee, group, in_lockstep && !config.guarantee.target_loss, group.coin);
  // Made-up losses have no unit to compare these with.
  config.guarantee.target_loss.reset();
  config.guarantee.ideal = 0;
  if (!config.guarantee.loss_cap) config.guarantee.absolute_tolerance = 0;

  study::Group part = group;
  const auto most = in_lockstep ? kMostSimulatedInLockstep : kMostSimulatedCandidates;
  part.size = part.draws = std::min(group.size, most);
  part.places = std::min(group.places, most);
  if (group.draws == group.space) part.space = part.size;
  double inverse_runs = 0;
  for (const double noise : noises) {
    const Summary median = median_race(config, part, noise);
    inverse_runs += 1.0 / median.runs;
    result.likely_is_more |= median.status != Status::certified;
  }
  const double beyond = noises.size() / inverse_runs - least_runs(config.guarantee, part, in_lockstep, part.coin);
  result.likely = std::llround(unavoidable + std::max(0.0, beyond));
  result.likely = std::min(result.likely, result.most.value_or(result.likely));
}

/// The information that tells two hypotheses apart when either may be mistaken with probability δ.
double evidence(const study::Guarantee& guarantee) {
  return divergence(guarantee.confidence, 1 - guarantee.confidence);
}

}  // namespace

Forecast forecast(const study::RaceConfig& config, double space, const std::set<double>& noises) {
  const study::Group group = study::plan_group(config, 0, space);
  const std::uint32_t candidates = group.size + group.places;
  if (!study::certifies(config)) {
    const std::uint64_t runs = config.rule == study::Rule::halving ? halving_runs(candidates, config.warmup)
                                                                   : std::uint64_t{candidates} * config.instances;
    return {.least = runs, .likely = runs, .most = runs};
  }
  Forecast result{
      .least = static_cast<std::uint64_t>(least_runs(config.guarantee, group, false, std::ceil(group.coin))),
      .most_each = most_runs_each(config.guarantee, group)};
  if (result.most_each) result.most = std::uint64_t{candidates} * *result.most_each;
  add_likely(result, config, group, noises);
  return result;
}

double runs_to_rule_out(const study::Guarantee& guarantee, double share) {
  return evidence(guarantee) / divergence(share, guarantee.rival_quantile);
}

std::optional<LowerBounds> lower_bounds(const study::RaceConfig& config, std::uint32_t candidates) {
  const study::Guarantee& guarantee = config.guarantee;
  if (!study::certifies(config) || !study::by_quantile(guarantee) || guarantee.top_share > 0) return std::nullopt;
  const double winner = evidence(guarantee) / -std::log(guarantee.quantile);
  if (candidates == 1) return LowerBounds{winner, winner};
  return LowerBounds{.easiest = winner + (candidates - 1) * runs_to_rule_out(guarantee, 0),
                     .hardest = winner + (candidates - 1) * runs_to_rule_out(guarantee, guarantee.quantile)};
}

}  // namespace qrace
