#include <algorithm>
#include <cmath>

#include "scheduler/race/rules/cheapest.hpp"
#include "scheduler/race/rules/guard.hpp"
#include "scheduler/race/rules/leader_estimator.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

/// No allocation is longer than this many times the runs before it. The bound on the race's cost rests on that.
constexpr std::uint32_t kMostGrowth = 3;

// The rest were tuned on tables of many kinds and sizes, and enter no proof.
constexpr double kUsualAllocation = 96;
constexpr double kUsualGrowth = 0.5;
constexpr double kWorstCaseErrors = 4;
constexpr double kBalance = 1.6;
constexpr double kRunsPerRival = 2.5;
constexpr double kWorthPressing = 1.15;
// How far look-ahead goes: in multiples of the leader's runs, and in allocations of a rival.
constexpr double kLeaderAhead = 6;
constexpr double kRivalAhead = 3;
constexpr double kParkedAhead = 0.5;
/// While others get their first runs, it takes this many of the best-scored to this many runs.
constexpr std::size_t kBestAhead = 24;
constexpr std::uint32_t kBestRunsAhead = 16;
/// Before each part of the proposals, so many of the best-scored get so many runs, in at most so many rounds.
constexpr std::size_t kScreened = 12;
constexpr std::uint32_t kScreeningRuns = 8;
constexpr int kScreeningRounds = 3;

std::vector<std::uint32_t> best_scored(const Ledger& ledger, std::size_t count) {
  auto best = ledger.survivors();
  std::erase_if(best, [&](std::uint32_t candidate) { return ledger[candidate].runs() == 0; });
  std::ranges::stable_sort(best, {}, [&](std::uint32_t candidate) { return ledger.score(candidate); });
  best.resize(std::min(best.size(), count));
  return best;
}

/// One run says nothing of a tail, so a surrogate that knew no more would propose candidates that often fail.
Plan plan_screening(const Ledger& ledger) {
  Plan plan;
  for (const auto candidate : best_scored(ledger, kScreened)) {
    const auto runs = ledger[candidate].runs();
    const auto until = ledger.capped(candidate, std::min(kScreeningRuns, (1 + kMostGrowth) * runs));
    if (until <= runs || ledger.settles(ledger[candidate].bounds.floor)) continue;
    plan.allocations.push_back({candidate, until});
    plan.prospects.push_back({candidate, ledger.capped(candidate, kScreeningRuns)});
  }
  return plan;
}

/// The round in which candidates without a run get their first floor.
Plan plan_first_runs(const Ledger& ledger, std::span<const std::uint32_t> newcomers) {
  Plan plan;
  for (const auto candidate : newcomers) {
    const auto until = ledger.first_floor(candidate);
    plan.allocations.push_back({candidate, until});
    plan.prospects.push_back({candidate, ledger.capped(candidate, (1 + kMostGrowth) * until)});
  }
  for (const auto candidate : best_scored(ledger, kBestAhead))
    plan.prospects.push_back({candidate, ledger.capped(candidate, kBestRunsAhead)});
  return plan;
}

/// Plans one round after the first.
class Planner {
 public:
  Planner(const Ledger& ledger, std::span<const std::uint32_t> survivors, Front front)
      : ledger_(ledger),
        survivors_(survivors),
        front_(std::move(front)),
        worst_case_(outlook(ledger.guarantee(), ledger[front_.leader].losses, kWorstCaseErrors)),
        plan_{.favourite = front_.leader} {}

  Plan plan() && {
    const bool leader_runs = add_leader();
    // Once the leader rests, θ is final, and all that is left is to raise the floors to it.
    if (leader_runs) plan_.threshold = study::tolerating(ledger_.guarantee(), std::min(front_.aim, ledger_.bound()));
    for (const auto candidate : survivors_) {
      if (candidate != front_.leader && needs_runs(candidate)) add_rival(candidate);
    }
    return std::move(plan_);
  }

 private:
  double floor(std::uint32_t candidate) const { return ledger_[candidate].bounds.floor; }

  /// `tight_bound` does not enter, so a race without it is the beginning of the same race with it, and never dearer.
  bool needs_runs(std::uint32_t candidate) const { return !ledger_.settles(floor(candidate)); }

  /// Whether the candidate would need runs if the leader's ceiling ended as high as it plausibly could.
  bool is_close(std::uint32_t candidate) const {
    return !settled(ledger_.guarantee(), floor(candidate), std::min(worst_case_, ledger_.bound()));
  }

  /// The leader's runs at which one more costs what it saves the close rivals. A bound moves as t^−½, so that is where
  /// t^1.5 equals the sum of the same over them, up to a factor. Those with few runs so far will need a few more each.
  double balance() const {
    double weight = 0;
    double rivals = 0;
    for (const auto candidate : survivors_) {
      if (candidate == front_.leader || !is_close(candidate)) continue;
      const double runs = ledger_[candidate].runs();
      weight += runs * std::sqrt(runs);
      ++rivals;
    }
    return kBalance * std::cbrt(weight * weight) + kRunsPerRival * rivals;
  }

  std::uint32_t next_stop(std::uint32_t candidate) const {
    const auto runs = ledger_[candidate].runs();
    return ledger_.capped(
        candidate,
        runs + std::ceil(std::max(kUsualGrowth * runs, std::min<double>(kMostGrowth * runs, kUsualAllocation))));
  }

  void expect(std::uint32_t candidate, double until) {
    plan_.prospects.push_back({candidate, ledger_.capped(candidate, std::ceil(until))});
  }

  bool add_leader() {
    const auto leader = front_.leader;
    const auto runs = ledger_[leader].runs();
    auto until = next_stop(leader);
    bool presses = ledger_[leader].bounds.ceiling == kInfinity;
    if (const double wanted = balance(); !presses && wanted > kWorthPressing * runs) {
      presses = true;
      until = std::min<double>(until, std::ceil(wanted));
    }
    expect(leader, kLeaderAhead * until);
    if (until == runs || !(presses || needs_runs(leader))) return false;
    plan_.allocations.push_back({leader, until, std::max(worst_case_, floor(leader)), presses});
    return true;
  }

  void add_rival(std::uint32_t candidate) {
    const auto runs = ledger_[candidate].runs();
    Allocation allocation{candidate, next_stop(candidate), plan_.threshold};
    if (allocation.until == runs) return;
    const bool in_front = std::ranges::binary_search(front_.runners, candidate);
    if (floor(candidate) > plan_.threshold) {
      if (!in_front) {
        if (is_close(candidate)) expect(candidate, runs + kParkedAhead * (allocation.until - runs));
        return;
      }
      // It needs no run as a rival, but it may make a better leader.
      allocation = {candidate, std::min(2 * runs, allocation.until), std::max(front_.aim, floor(candidate))};
    }
    plan_.allocations.push_back(allocation);
    expect(candidate, allocation.until + kRivalAhead * (allocation.until - runs) + (in_front ? kUsualAllocation : 0));
  }

  const Ledger& ledger_;
  std::span<const std::uint32_t> survivors_;
  Front front_;
  double worst_case_;
  Plan plan_;
};

/// Runs a leader to lower θ, and runs the others only while their floor is below the threshold τ, a hopeful guess at
/// where their floors must end. Almost every run of a rival is then one that the certificate needs.
class Certified final : public RaceRule {
 public:
  Plan next_round(const Ledger& ledger) override {
    if (ledger.question() == Question::cheapest) return plan_cheapest(ledger);
    Plan plan;
    if (const auto newcomers = ledger.newcomers(); !newcomers.empty()) {
      plan = plan_first_runs(ledger, newcomers);
      screenings_ = 0;
    } else if (ledger.vacancies() > 0 && delays_proposals(ledger)) {
      plan = plan_screening(ledger);
      ++screenings_;
    } else {
      const auto survivors = ledger.survivors();
      plan = Planner(ledger, survivors, estimator_.look(ledger, survivors)).plan();
    }
    guard_.restrain(plan, ledger);
    return plan;
  }

  bool delays_proposals(const Ledger& ledger) const override {
    // While there is no ceiling, a candidate that is not settled keeps the race going.
    return screenings_ < kScreeningRounds && ledger.summary({}).loss_bound == kInfinity &&
           !plan_screening(ledger).allocations.empty();
  }

 private:
  int screenings_ = 0;  ///< The rounds since the last newcomers.
  LeaderEstimator estimator_;
  Guard guard_;
};

}  // namespace

std::unique_ptr<RaceRule> certified_rule() { return std::make_unique<Certified>(); }

}  // namespace qrace
