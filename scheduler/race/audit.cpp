#include "scheduler/race/audit.hpp"

#include <algorithm>
#include <cmath>

#include "scheduler/race/bounds/order_bounds.hpp"
#include "scheduler/race/bounds/walk.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

using Losses = std::span<const std::vector<double>>;

/// Why no bounds can be computed at all, if so.
std::optional<std::string> find_defect(const study::Guarantee& guarantee, Losses losses, const RankTables& ranks) {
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
  if (ranks.ceiling.size() != ranks.floor.size()) return "the two rank tables differ in length";
  const auto most = std::ranges::max_element(losses, {}, [](const auto& series) { return series.size(); })->size();
  if (most > 0 && ranks.floor.size() <= most) {
    return fmt::format("a candidate has {} runs, and the rank tables end before that", most);
  }
  for (std::size_t runs = 0; runs < ranks.floor.size(); ++runs) {
    if (const auto rank = std::max(ranks.ceiling[runs], ranks.floor[runs]); rank > runs) {
      return fmt::format("the rank tables ask for rank {} among {} losses", rank, runs);
    }
  }
  return std::nullopt;
}

std::vector<Interval> recompute(const study::Guarantee& guarantee, Losses losses, const RankTables& ranks,
                                const Doubts& doubts) {
  std::vector<Interval> found(losses.size());
  const auto means = study::by_quantile(guarantee) ? nullptr : mean_bounds(guarantee, losses.size());
  for (std::uint32_t candidate = 0; candidate < losses.size(); ++candidate) {
    OrderBounds order;
    for (std::uint32_t instance = 0; instance < losses[candidate].size(); ++instance) {
      const RunLoss loss(as_loss(losses[candidate][instance]), doubts.intervals.contains({candidate, instance}));
      found[candidate] = means ? means->add({candidate, instance}, loss) : order.add(loss, instance + 1, ranks);
    }
  }
  for (const auto candidate : doubts.set_aside) found.at(candidate) = {.floor = kInfinity};
  return found;
}

void check_ending(const study::Guarantee& guarantee, std::span<const Interval> bounds, Status status, Audit& result) {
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
  if (unsettled.empty()) return;
  result.findings.push_back(fmt::format(
      "the race ended with {} of its candidates not ruled out: candidate {} has a floor of {}, and the bound is {}",
      unsettled.size(), unsettled[0], bounds[unsettled[0]].floor, result.loss_bound));
}

}  // namespace

bool agree(const study::Guarantee& guarantee, double claimed, double found) {
  return claimed == found || (guarantee.criterion == study::Criterion::mean && std::isfinite(found) &&
                              std::abs(claimed - found) <= 1e-9 * guarantee.loss_cap.value_or(std::abs(found)));
}

TableErrors table_errors(const study::Guarantee& guarantee, const RankTables& ranks) {
  Walk below(guarantee.quantile);
  Walk above(1 - guarantee.rival_quantile);
  for (std::uint32_t runs = 1; runs < ranks.floor.size(); ++runs) {
    below.step();
    above.step();
    if (ranks.ceiling[runs] > 0) below.stop_from(runs + 1 - ranks.ceiling[runs]);
    if (ranks.floor[runs] > 0) above.stop_from(ranks.floor[runs]);
  }
  return {.ceiling = below.stopped(), .floor = above.stopped()};
}

Audit audit(const study::Guarantee& guarantee, Losses losses, const RankTables& ranks, const Summary& claim,
            const Doubts& doubts) {
  if (const auto defect = find_defect(guarantee, losses, ranks)) return {.findings = {*defect}, .error_probability = 1};

  const double delta = 1 - guarantee.confidence;
  Audit result{.error_probability =
                   study::by_quantile(guarantee) ? table_errors(guarantee, ranks).total(losses.size()) : delta};
  const auto report = [&](std::string finding) { result.findings.push_back(std::move(finding)); };
  if (result.error_probability > delta) {
    report(fmt::format("the rank tables risk an error with probability {:.4g}, and the confidence allows {:.4g}",
                       result.error_probability, delta));
  }

  const auto& bounds = result.bounds = recompute(guarantee, losses, ranks, doubts);
  const auto lowest = std::ranges::min_element(bounds, {}, &Interval::ceiling);
  result.loss_bound = lowest->ceiling;
  result.floor = std::ranges::min_element(bounds, {}, &Interval::floor)->floor;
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
  check_ending(guarantee, bounds, claim.status, result);
  return result;
}

}  // namespace qrace
