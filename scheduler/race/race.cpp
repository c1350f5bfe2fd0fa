#include "scheduler/race/race.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "scheduler/race/inbox.hpp"
#include "scheduler/race/rules/rule.hpp"
#include "scheduler/race/stride_queue.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

/// Proposals come in this many parts, so that each part is chosen knowing how the earlier ones did.
constexpr std::uint32_t kProposalRounds = 4;

}  // namespace

/// A round's allocations are granted in full unless the budget is short. Then they are granted in parts, each as large
/// as what is left of it, so a race with a budget is the beginning of the same race without.
struct Race::State {
  /// A candidate's part in the current round.
  struct Lane {
    Allocation allocation;      ///< Its `until` is 0 once it is over, or if there is none.
    std::uint32_t granted = 0;  ///< As much of `until` as the budget allows.
  };

  Ledger ledger;
  std::unique_ptr<RaceRule> rule;
  std::optional<std::uint64_t> max_runs;
  Status status = Status::running;
  std::vector<Round> rounds;
  std::uint32_t known;  ///< The candidates, with proposals that were made in an earlier start and are not due yet.
  std::uint32_t proposals_a_round;
  std::uint32_t wanted_proposals = 0;
  /// While the round is the one that counts a head start's runs, whatever the terms and the budget now say of them.
  std::optional<HeadStart> head_start;

  Plan plan;  ///< Fixed when the round began, as are the ledger's bound and holder.

  std::vector<Lane> lanes;
  std::size_t waiting = 0;  ///< The lanes with granted runs that are not counted.

  Inbox inbox;
  StrideQueue requests;
  std::vector<RunId> released;
  std::optional<StrideQueue> look_ahead;  ///< Made on demand, since most rounds of a large race need none.

  State(const study::RaceConfig& config, const Lineup& lineup, std::optional<std::uint64_t> budget,
        std::span<const std::uint32_t> set_aside)
      : ledger(config, lineup),
        rule(make_rule(config.rule)),
        max_runs(budget),
        known(lineup.candidates),
        proposals_a_round((lineup.groups.back().places + kProposalRounds - 1) / kProposalRounds),
        head_start(lineup.head_start),
        lanes(study::capacity_of(lineup.groups)),
        inbox(lanes.size()) {
    for (const auto candidate : set_aside) ledger.set_aside(candidate);
    if (head_start) {
      begin_head_start();
    } else if (!ledger.survivors().empty()) {
      begin_round();
    }
    advance();
  }

  std::uint32_t round() const { return rounds.size() + 1; }
  bool requested(RunId run) const { return run.instance < lanes[run.candidate].granted; }

  Summary summary() const {
    Summary result = ledger.summary(plan.favourite);
    result.status = status;
    result.rounds = rounds.size();
    return result;
  }

  void begin_head_start() {
    rounds = std::move(head_start->rounds);
    for (const auto candidate : ledger.survivors()) {
      const Allocation allocation{candidate, ledger.capped(candidate, head_start->runs[candidate])};
      if (allocation.until > 0) lanes[candidate] = {plan.allocations.emplace_back(allocation)};
    }
  }

  void end_head_start() {
    for (std::uint32_t candidate = 0; candidate < head_start->runs.size(); ++candidate) {
      ledger.set_last_round(candidate, std::min(head_start->last_rounds[candidate], round()));
    }
    head_start.reset();
  }

  /// Admits the proposals that are due. False if they are not made yet.
  bool admit_proposals() {
    while (ledger.vacancies() > 0 && ledger.newcomers().empty() && !rule->delays_proposals(ledger)) {
      const auto due = std::min(proposals_a_round, ledger.vacancies());
      if (known == ledger.size()) {
        if (budget_is_spent()) {
          status = Status::budget;
        } else {
          wanted_proposals = due;
        }
        return false;
      }
      ledger.admit(std::min(due, known - ledger.size()));
    }
    return true;
  }

  bool budget_is_spent() const { return max_runs && ledger.runs() >= *max_runs; }

  void begin_round() {
    plan = rule->next_round(ledger);
    if (plan.allocations.empty()) status = study::certifies(ledger.config()) ? Status::budget : Status::uncertified;
    look_ahead.reset();
    for (const auto candidate : plan.dropped) ledger.set_fate(candidate, Fate::eliminated, round() - 1);
    for (const Allocation& allocation : plan.allocations) lanes[allocation.candidate] = {allocation};
    for (const auto candidate : ledger.survivors()) {
      const bool parked = lanes[candidate].allocation.until == 0 && candidate != ledger.holder() &&
                          ledger[candidate].bounds.floor > plan.threshold;
      ledger.set_fate(candidate, parked ? Fate::parked : Fate::racing, round());
    }
  }

  void end_round() {
    const double threshold = plan.threshold;
    status = ledger.judge(round());
    if (head_start) end_head_start();
    rounds.emplace_back();
    if (status == Status::running) begin_round();
    rounds.back() = {summary(), threshold};
  }

  /// Moves on until the race needs a loss that it lacks, or has ended.
  void advance() {
    while (status == Status::running && waiting == 0) {
      std::erase_if(plan.allocations,
                    [&](const Allocation& allocation) { return lanes[allocation.candidate].allocation.until == 0; });
      if (plan.allocations.empty()) {
        if (!admit_proposals()) return;
        end_round();
      } else if (!head_start && budget_is_spent()) {
        status = Status::budget;
      } else {
        grant();
      }
    }
  }

  void grant() {
    std::uint64_t wanted = 0;
    for (const Allocation& allocation : plan.allocations)
      wanted += allocation.until - ledger[allocation.candidate].runs();
    if (max_runs && !head_start && wanted > *max_runs - ledger.runs()) {
      StrideQueue order;
      for (const Allocation& allocation : plan.allocations)
        order.add(allocation.candidate, ledger[allocation.candidate].runs(), allocation.until);
      for (auto total = ledger.runs(); total < *max_runs; ++total) {
        const RunId run = *order.next([](RunId) { return true; });
        lanes[run.candidate].granted = run.instance + 1;
      }
    } else {
      for (const Allocation& allocation : plan.allocations) lanes[allocation.candidate].granted = allocation.until;
    }

    requests.clear();
    released.clear();
    for (const Allocation& allocation : plan.allocations) {
      const auto candidate = allocation.candidate;
      if (!requested({candidate, ledger[candidate].runs()})) continue;
      ++waiting;
      count_arrivals(candidate);
      requests.add(candidate, ledger[candidate].runs(), lanes[candidate].granted);
    }
  }

  /// Counts a waiting lane's losses in instance order, as far as they have arrived.
  void count_arrivals(std::uint32_t candidate) {
    for (RunId run{candidate, ledger[candidate].runs()}; requested(run); ++run.instance) {
      const auto loss = inbox.take(candidate);
      if (!loss) return;
      ledger.count(candidate, *loss, round());
      if (ends_allocation(candidate)) lanes[candidate] = {};
    }
    --waiting;
  }

  /// Judges the newest loss. Only the candidate's own losses and what was fixed when the round began may enter.
  bool ends_allocation(std::uint32_t candidate) {
    const Allocation& allocation = lanes[candidate].allocation;
    if (head_start) return ledger[candidate].runs() == allocation.until;
    const auto [floor, ceiling] = ledger[candidate].bounds;
    if (ceiling <= allocation.goal) return true;
    const bool may_hold =
        candidate == ledger.holder() || (ceiling <= ledger.bound() && acceptable(ledger.guarantee(), ceiling));
    if (!may_hold && ledger.settles(floor)) {
      ledger.set_fate(candidate, Fate::eliminated, round());
      return true;
    }
    if (floor > allocation.bar) {
      if (!may_hold) ledger.set_fate(candidate, Fate::parked, round());
      return true;
    }
    return ledger[candidate].runs() == allocation.until ||
           (!allocation.presses && settled(ledger.guarantee(), floor, ceiling));
  }

  /// The first run on the queue that is still wanted and that nobody has.
  template <class Predicate>
  std::optional<RunId> hand_out(StrideQueue& queue, Predicate wanted) {
    auto run = queue.next(wanted);
    while (run && !inbox.claim(*run)) run = queue.next(wanted);
    return run;
  }
};

Race::Race(const study::RaceConfig& config, std::uint32_t candidates, std::optional<std::uint64_t> max_runs,
           std::span<const std::uint32_t> set_aside)
    : Race(config, new_lineup(config, candidates), max_runs, set_aside) {}

Race::Race(const study::RaceConfig& config, const Lineup& lineup, std::optional<std::uint64_t> max_runs,
           std::span<const std::uint32_t> set_aside) {
  if (lineup.candidates == 0) throw InputError("a race needs at least one candidate");
  const study::Guarantee& terms = config.guarantee;
  if (study::certifies(config) && study::by_quantile(terms) && terms.rival_quantile <= terms.quantile && !max_runs) {
    throw InputError(
        "\"rival_quantile\" equals \"quantile\", so tied candidates could race for ever; raise it, or set --max-runs");
  }
  state_ = std::make_unique<State>(config, lineup, max_runs, set_aside);
}

Race::~Race() = default;

std::optional<RunId> Race::next_request() {
  State& state = *state_;
  while (!state.released.empty()) {
    const RunId run = state.released.back();
    state.released.pop_back();
    if (state.requested(run) && state.inbox.claim(run)) return run;
  }
  return state.hand_out(state.requests, [&](RunId run) { return state.requested(run); });
}

std::optional<RunId> Race::next_look_ahead() {
  State& state = *state_;
  if (finished()) return std::nullopt;
  if (!state.look_ahead) {
    state.look_ahead.emplace();
    for (const Allocation& allocation : state.plan.prospects) {
      const auto first = std::max(state.ledger[allocation.candidate].runs(), state.lanes[allocation.candidate].granted);
      state.look_ahead->add(allocation.candidate, first, allocation.until);
    }
  }
  return state.hand_out(*state.look_ahead, [&](RunId run) {
    return state.ledger[run.candidate].fate != Fate::eliminated && may_count(run);
  });
}

void Race::release(RunId run) {
  state_->inbox.release(run);
  state_->released.push_back(run);
}

bool Race::record(RunId run, RunLoss loss) {
  State& state = *state_;
  if (run.candidate >= state.known || run.instance >= study::kMostInstances) {
    throw Error("there is no instance {} of candidate {} in this race", run.instance, run.candidate);
  }
  loss.value = as_loss(loss.value);
  if (loss.value < 0 && study::certifies(state.ledger.config()) && !study::by_quantile(state.ledger.guarantee())) {
    throw InputError("a loss is {}, and criterion = \"mean\" can only certify losses of at least 0; use \"median\"",
                     loss.value);
  }
  if (!state.inbox.put(run, loss)) return false;
  if (state.requested(run)) {
    state.count_arrivals(run.candidate);
    state.advance();
  }
  return true;
}

std::uint32_t Race::wanted_proposals() const { return state_->wanted_proposals; }

void Race::add_proposals() {
  state_->known += std::exchange(state_->wanted_proposals, 0);
  state_->advance();
}

bool Race::needs(RunId run) const { return state_->requested(run); }

bool Race::may_count(RunId run) const {
  const State& state = *state_;
  const CandidateState& own = state.ledger[run.candidate];
  if (run.instance < own.runs()) return true;
  if (finished() || (own.fate == Fate::eliminated && !state.ledger.may_reopen())) return false;
  if (state.requested(run)) return true;
  return (!state.max_runs || state.ledger.runs() + (run.instance - own.runs()) < *state.max_runs) &&
         state.ledger.capped(run.candidate, run.instance + 1) > run.instance;
}

bool Race::finished() const { return state_->status != Status::running; }

Summary Race::summary() const { return state_->summary(); }

std::vector<std::span<const double>> Race::losses() const {
  std::vector<std::span<const double>> all(state_->ledger.size());
  for (std::uint32_t candidate = 0; candidate < all.size(); ++candidate)
    all[candidate] = state_->ledger[candidate].losses;
  return all;
}

Standing Race::standing() const {
  const Ledger& ledger = state_->ledger;
  Standing standing{.summary = summary(), .rounds = state_->rounds, .more_ranks = ledger.ranks()};
  if (!standing.more_ranks.empty()) {
    standing.ranks = std::move(standing.more_ranks.front());
    standing.more_ranks.erase(standing.more_ranks.begin());
  }
  standing.candidates.reserve(state_->known);
  for (std::uint32_t candidate = 0; candidate < state_->known; ++candidate) {
    const CandidateState& state = ledger[candidate];
    standing.candidates.push_back({.runs = state.runs(),
                                   .ceiling = state.bounds.ceiling,
                                   .floor = state.bounds.floor,
                                   .score = ledger.score(candidate),
                                   .fate = state.fate,
                                   .last_round = state.last_round});
  }
  return standing;
}

}  // namespace qrace
