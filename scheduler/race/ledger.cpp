#include "scheduler/race/ledger.hpp"

#include <algorithm>

#include "scheduler/race/verdict.hpp"

namespace qrace {

Ledger::Ledger(const study::RaceConfig& config, const Lineup& lineup)
    : config_(config),
      states_(study::capacity_of(lineup.groups)),
      scores_(states_.size()),
      costs_(lineup.costs),
      size_(lineup.head_start ? lineup.head_start->runs.size() : states_.size() - lineup.groups.back().places) {
  for (std::uint32_t j = 0; j < states_.size(); ++j) states_[j].proposed = study::role_of(lineup.groups, j).proposed;
  if (study::certifies(config)) {
    bounds_ = (study::by_quantile(guarantee()) ? quantile_bounds : mean_bounds)(guarantee(), lineup.groups);
  }
}

bool Ledger::settles(double floor) const {
  return (question() == Question::cheapest ? passed_over : settled)(guarantee(), floor, bound());
}

std::vector<std::uint32_t> Ledger::survivors() const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t candidate = 0; candidate < size(); ++candidate) {
    if (states_[candidate].fate != Fate::eliminated && !states_[candidate].resting) found.push_back(candidate);
  }
  return found;
}

std::vector<std::uint32_t> Ledger::newcomers() const {
  auto found = survivors();
  std::erase_if(found, [&](std::uint32_t candidate) { return states_[candidate].runs() > 0; });
  return found;
}

std::uint32_t Ledger::capped(std::uint32_t candidate, std::uint32_t runs) const {
  return bounds_ ? bounds_->capped(candidate, runs) : std::min(runs, study::kMostInstances);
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
  if (std::pair(state.bounds.ceiling, candidate) < std::pair(least_ceiling_, winner_)) {
    least_ceiling_ = state.bounds.ceiling;
    winner_ = candidate;
  }
}

void Ledger::set_fate(std::uint32_t candidate, Fate fate, std::uint32_t round) {
  CandidateState& state = states_[candidate];
  if (fate == Fate::eliminated && state.fate != fate) state.last_round = round;
  state.fate = fate;
}

void Ledger::set_aside(std::uint32_t candidate) {
  states_.at(candidate).bounds.floor = kInfinity;
  set_fate(candidate, Fate::eliminated, 0);
}

bool Ledger::in_question(std::uint32_t candidate) const {
  const double floor = states_[candidate].bounds.floor;
  switch (question()) {
    case Question::place:
      return candidate == holder() || (!settles(floor) && std::ranges::count(podium_.places, candidate) == 0);
    case Question::cheapest:
      return cost(candidate) < cost(*holder()) && !settles(floor);
    case Question::none:
      break;
  }
  return false;
}

Status Ledger::judge(std::uint32_t round) {
  if (!bounds_) return Status::running;
  std::vector<Interval> bounds(size());
  std::ranges::transform(std::span(states_).first(size()), bounds.begin(), &CandidateState::bounds);
  podium_ = podium_of(guarantee(), bounds, costs_);
  for (std::uint32_t candidate = 0; candidate < size(); ++candidate) {
    CandidateState& state = states_[candidate];
    state.resting = !in_question(candidate);
    const bool out = state.resting && settled(guarantee(), state.bounds.floor, least_ceiling_);
    if (out || state.resting || state.fate == Fate::eliminated) {
      set_fate(candidate, out ? Fate::eliminated : Fate::racing, round);
    }
  }
  if (question() != Question::none) return Status::running;
  return podium_.places.empty() ? Status::none_qualifies : Status::certified;
}

std::optional<std::uint32_t> Ledger::best_scored() const {
  std::optional<std::uint32_t> best;
  for (const auto candidate : survivors()) {
    if (states_[candidate].runs() > 0 && (!best || score(candidate) < score(*best))) best = candidate;
  }
  return best;
}

Summary Ledger::summary(std::optional<std::uint32_t> favourite) const {
  Summary summary{.loss_bound = least_ceiling_, .floor = kInfinity, .runs = runs_};
  for (const CandidateState& state : std::span(states_).first(size())) {
    if (!state.proposed) summary.floor = std::min(summary.floor, state.bounds.floor);
    summary.survivors += state.fate != Fate::eliminated;
    summary.parked += state.fate == Fate::parked;
  }
  if (least_ceiling_ < kInfinity) {
    summary.winner = winner_;
  } else {
    summary.winner = favourite && states_[*favourite].fate != Fate::eliminated ? favourite : best_scored();
  }
  return summary;
}

}  // namespace qrace
