#include "scheduler/race/audit.hpp"

#include <algorithm>
#include <cmath>

#include "scheduler/race/bounds/order_bounds.hpp"
#include "scheduler/race/bounds/walk.hpp"
#include "scheduler/race/podium.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

using Losses = std::span<const std::vector<double>>;
using Groups = std::span<const study::Group>;
using Tables = std::span<const RankTables>;

/// Why no bounds can be computed at all, if so.
std::optional<std::string> find_defect(const study::Guarantee& guarantee, Groups groups, Losses losses, Tables tables) {
  if (losses.empty()) return "there are no candidates";
  if (!study::by_quantile(guarantee)) {
    if (guarantee.criterion != study::Criterion::mean || !guarantee.loss_cap)
      return "this criterion has no certificate";
    for (const auto& series : losses) {
      if (std::ranges::any_of(series, [](double loss) { return as_loss(loss) < 0; })) {
        return "a loss is negative, and a certified mean needs losses of at least 0";
      }
    }
    return std::nullopt;
  }
  if (tables.size() != study::levels_of(guarantee, groups).size()) return "the rank tables do not match the groups";
  for (const auto& [ceiling, floor] : tables) {
    if (ceiling.size() != floor.size()) return "the two rank tables differ in length";
    for (std::size_t runs = 0; runs < floor.size(); ++runs) {
      if (const auto rank = std::max(ceiling[runs], floor[runs]); rank > runs) {
        return fmt::format("the rank tables ask for rank {} among {} losses", rank, runs);
      }
    }
  }
  for (std::uint32_t candidate = 0; candidate < losses.size(); ++candidate) {
    const auto runs = losses[candidate].size();
    if (runs > 0 && tables[study::role_of(groups, candidate).levels].floor.size() <= runs) {
      return fmt::format("a candidate has {} runs, and the rank tables end before that", runs);
    }
  }
  return std::nullopt;
}

/// What the bounds of one group risk.
double risk_of(const study::Guarantee& guarantee, const study::Group& group, Tables& tables) {
  if (!study::by_quantile(guarantee)) return group.risk;
  const TableErrors single = table_errors(guarantee, tables[0], group.coin);
  const TableErrors repeated = group.repeats > 0 ? table_errors(guarantee, tables[1], group.coin) : TableErrors{};
  tables = tables.subspan(group.repeats > 0 ? 2 : 1);
  return (group.size + group.places) * std::max(single.ceiling, repeated.ceiling) +
         study::floors_risk(guarantee, group, single.floor, repeated.floor);
}

void check_risk(const study::Guarantee& guarantee, Groups groups, Tables tables, Audit& result) {
  for (std::size_t number = 0; number < groups.size(); ++number) {
    const double risk = risk_of(guarantee, groups[number], tables);
    const bool has_reserve = number > 0 || groups[number].salt != 0;
    const double allowed = has_reserve ? study::risk_of_group(guarantee, number) : 1 - guarantee.confidence;
    result.error_probability += risk;
    if (risk <= allowed) continue;
    result.findings.push_back(fmt::format(
        "the rank tables risk an error with probability {:.4g}, and the confidence allows them {:.4g}", risk, allowed));
  }
}

std::vector<Interval> recompute(const study::Guarantee& guarantee, Groups groups, Losses losses, Tables tables,
                                const Doubts& doubts) {
  std::vector<Interval> found(losses.size());
  const auto means = study::by_quantile(guarantee) ? nullptr : mean_bounds(guarantee, groups);
  for (std::uint32_t candidate = 0; candidate < losses.size(); ++candidate) {
    const study::Role role = study::role_of(groups, candidate);
    OrderBounds order(role.heads);
    for (std::uint32_t instance = 0; instance < losses[candidate].size(); ++instance) {
      const RunLoss loss(as_loss(losses[candidate][instance]), doubts.intervals.contains({candidate, instance}));
      found[candidate] =
          means ? means->add({candidate, instance}, loss) : order.add(loss, instance + 1, tables[role.levels]);
    }
  }
  for (const auto candidate : doubts.set_aside) found.at(candidate) = {.floor = kInfinity};
  return found;
}

void check_ending(const study::Guarantee& guarantee, std::span<const double> costs, Status status, Audit& result) {
  const auto& bounds = result.bounds;
  if (status != Status::certified && status != Status::none_qualifies) return;
  if (acceptable(guarantee, result.loss_bound) != (status == Status::certified)) {
    result.findings.push_back(
        fmt::format("a bound of {} does not allow the status \"{}\"", result.loss_bound, name_of(status)));
    return;
  }
  std::vector<std::uint32_t> unsettled;
  for (std::uint32_t candidate = 0; candidate < bounds.size(); ++candidate) {
    const bool excused = status == Status::certified && !guarantee.tight_bound && candidate == result.winner;
    if (!excused && !settled(guarantee, bounds[candidate].floor, result.loss_bound)) unsettled.push_back(candidate);
  }
  if (unsettled.empty()) {
    if (const auto open = podium_of(guarantee, bounds, costs).open; open != Question::none) {
      result.findings.emplace_back(open == Question::place ? "the race ended before all its places were certified"
                                                           : "the race ended before the cheapest was certified");
    }
    return;
  }
  result.findings.push_back(fmt::format(
      "the race ended with {} of its candidates not ruled out: candidate {} has a floor of {}, and the bound is {}",
      unsettled.size(), unsettled[0], bounds[unsettled[0]].floor, result.loss_bound));
}

}  // namespace

bool agree(const study::Guarantee& guarantee, double claimed, double found) {
  return claimed == found || (guarantee.criterion == study::Criterion::mean && std::isfinite(found) &&
                              std::abs(claimed - found) <= 1e-9 * guarantee.loss_cap.value_or(std::abs(found)));
}

TableErrors table_errors(const study::Guarantee& guarantee, const RankTables& ranks, double coin) {
  Walk below(guarantee.quantile);
  Walk above(1 - guarantee.rival_quantile);
  for (std::uint32_t runs = 1; runs < ranks.floor.size(); ++runs) {
    below.step();
    above.step();
    if (runs == 1) above.stop_share(coin);
    if (ranks.ceiling[runs] > 0) below.stop_from(runs + 1 - ranks.ceiling[runs]);
    if (ranks.floor[runs] > 0) above.stop_from(ranks.floor[runs]);
  }
  return {.ceiling = below.stopped(), .floor = above.stopped()};
}

Audit audit(const study::Guarantee& guarantee, const Lineup& lineup, Losses losses, const Standing& claimed,
            const Doubts& doubts) {
  const Summary& claim = claimed.summary;
  std::vector<RankTables> tables{claimed.ranks};
  tables.insert(tables.end(), claimed.more_ranks.begin(), claimed.more_ranks.end());
  if (const auto defect = find_defect(guarantee, lineup.groups, losses, tables)) {
    return {.findings = {*defect}, .error_probability = 1};
  }

  Audit result;
  const auto report = [&](std::string finding) { result.findings.push_back(std::move(finding)); };
  check_risk(guarantee, lineup.groups, tables, result);

  const auto& bounds = result.bounds = recompute(guarantee, lineup.groups, losses, tables, doubts);
  const auto lowest = std::ranges::min_element(bounds, {}, &Interval::ceiling);
  result.loss_bound = lowest->ceiling;
  result.floor = kInfinity;
  for (std::uint32_t candidate = 0; candidate < bounds.size(); ++candidate) {
    if (!study::role_of(lineup.groups, candidate).proposed)
      result.floor = std::min(result.floor, bounds[candidate].floor);
  }
  if (result.loss_bound < kInfinity) result.winner = lowest - bounds.begin();

  std::uint64_t runs = 0;
  for (const auto& series : losses) runs += series.size();
  if (claim.runs != runs) report(fmt::format("the race claims {} runs, and there are {}", claim.runs, runs));
  if (!agree(guarantee, claim.loss_bound, result.loss_bound)) {
    report(fmt::format("the claimed bound is {}, and the losses give {}", claim.loss_bound, result.loss_bound));
  }
  if (!agree(guarantee, claim.floor, result.floor)) {
    report(fmt::format("the claimed floor is {}, and the losses give {}", claim.floor, result.floor));
  }
  if (result.winner) {
    const bool known = claim.winner && *claim.winner < bounds.size();
    if (known && agree(guarantee, bounds[*claim.winner].ceiling, result.loss_bound)) {
      result.winner = claim.winner;
    } else {
      report(fmt::format("candidate {} holds the bound, and is not the claimed winner", *result.winner));
    }
  }
  check_ending(guarantee, lineup.costs, claim.status, result);
  return result;
}

}  // namespace qrace
