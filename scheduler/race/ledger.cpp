#include "scheduler/race/ledger.hpp"

#include <algorithm>

#include "scheduler/race/verdict.hpp"

namespace qrace {

Ledger::Ledger(const study::RaceConfig& config, std::uint32_t candidates)
    : config_(config), states_(candidates), scores_(candidates) {
  if (study::certifies(config))
    bounds_ = (study::by_quantile(guarantee()) ? quantile_bounds : mean_bounds)(guarantee(), candidates);
}

std::optional<std::uint32_t> Ledger::holder() const {
  return acceptable(guarantee(), bound_) ? std::optional(holder_) : std::nullopt;
}

std::vector<std::uint32_t> Ledger::survivors() const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t candidate = 0; candidate < size(); ++candidate) {
    if (states_[candidate].fate != Fate::eliminated) found.push_back(candidate);
  }
  return found;
}

std::uint32_t Ledger::capped(std::uint32_t runs) const {
  return bounds_ ? bounds_->capped(runs) : std::min(runs, study::kMostInstances);
}

double Ledger::score(std::uint32_t candidate) const {
  const CandidateState& state = states_[candidate];
  CachedScore& cached = scores_[candidate];
  if (cached.runs != state.runs()) cached = {state.runs(), qrace::score(guarantee(), state.losses)};
  return cached.value;
}

void Ledger::count(std::uint32_t candidate, RunLoss loss, std::uint32_t round) {
  CandidateState& state = states_[candidate];
  if (bounds_) state.bounds = bounds_->add({candidate, state.runs()}, loss);
  state.losses.push_back(loss.for_ceiling());
  state.last_round = round;
  ++runs_;
  if (std::pair(state.bounds.ceiling, candidate) < std::pair(bound_, holder_)) {
    bound_ = state.bounds.ceiling;
    holder_ = candidate;
  }
}

void Ledger::set_fate(std::uint32_t candidate, Fate fate, std::uint32_t round) {
  states_[candidate].fate = fate;
  if (fate == Fate::eliminated) states_[candidate].last_round = round;
}

void Ledger::set_aside(std::uint32_t candidate) {
  states_.at(candidate).bounds.floor = kInfinity;
  set_fate(candidate, Fate::eliminated, 0);
}

Status Ledger::judge(std::uint32_t round) {
  if (!bounds_) return Status::running;
  const auto winner = holder();
  const auto is_settled = [&](std::uint32_t j) { return settled(guarantee(), states_[j].bounds.floor, bound_); };
  bool rivals_left = false;
  for (const auto candidate : survivors()) {
    if (candidate == winner) continue;
    if (is_settled(candidate)) {
      set_fate(candidate, Fate::eliminated, round);
    } else {
      rivals_left = true;
    }
  }
  if (rivals_left) return Status::running;
  if (!winner) return Status::none_qualifies;
  if (guarantee().tight_bound && !is_settled(*winner)) return Status::running;
  set_fate(*winner, is_settled(*winner) ? Fate::eliminated : Fate::racing, round);
  return Status::certified;
}

std::optional<std::uint32_t> Ledger::best_scored() const {
  std::optional<std::uint32_t> best;
  for (const auto candidate : survivors()) {
    if (states_[candidate].runs() > 0 && (!best || score(candidate) < score(*best))) best = candidate;
  }
  return best;
}

Summary Ledger::summary(std::optional<std::uint32_t> favourite) const {
  Summary summary{.loss_bound = bound_, .floor = kInfinity, .runs = runs_};
  for (const CandidateState& state : states_) {
    summary.floor = std::min(summary.floor, state.bounds.floor);
    summary.survivors += state.fate != Fate::eliminated;
    summary.parked += state.fate == Fate::parked;
  }
  if (bound_ < kInfinity) {
    summary.winner = holder_;
  } else {
    summary.winner = favourite && states_[*favourite].fate != Fate::eliminated ? favourite : best_scored();
  }
  return summary;
}

RankTables Ledger::ranks() const {
  return bounds_ ? bounds_->ranks(std::ranges::max_element(states_, {}, &CandidateState::runs)->runs()) : RankTables{};
}

}  // namespace qrace
