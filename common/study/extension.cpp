#include "common/study/extension.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace qrace::study {
namespace {

std::vector<Candidate> only_in(std::span<const Candidate> candidates, std::span<const Candidate> others) {
  std::unordered_set<std::string_view> known;
  for (const Candidate& other : others) known.insert(other.parameters);
  std::vector<Candidate> rest;
  for (const Candidate& candidate : candidates) {
    if (!known.contains(candidate.parameters)) rest.push_back(candidate);
  }
  return rest;
}

std::vector<Block> only_in(std::span<const Block> blocks, std::span<const Block> others) {
  std::vector<Block> rest;
  for (const Block& block : blocks) {
    if (std::ranges::none_of(others, [&](const Block& other) { return other.table() == block.table(); })) {
      rest.push_back(block);
    }
  }
  return rest;
}

std::vector<Candidate> without_proposals(const Study& study) {
  std::vector<Candidate> found;
  for (const Group& group : groups_of(study)) {
    const auto members = std::span(study.candidates).subspan(group.first, group.size);
    found.insert(found.end(), members.begin(), members.end());
  }
  return found;
}

}  // namespace

SpaceChange compare_spaces(const Study& raced, const Study& given) {
  const auto compare = [](std::span<const Candidate> was, std::span<const Candidate> now) {
    return SpaceChange{.lost = only_in(was, now), .gained = only_in(now, was)};
  };
  if (raced.config.guarantee.top_share == 0) return compare(without_proposals(raced), given.candidates);

  const auto was = read_blocks(raced, given.space->read_candidate);
  const auto& now = given.space->blocks;
  SpaceChange change{.blocks_lost = only_in(was, now).size(), .blocks_gained = only_in(now, was)};
  if (!(change.shrinks() || change.grows()) || !can_be_listed(was) || !can_be_listed(now)) return change;
  return compare(list_candidates(was, raced.seed), list_candidates(now, given.seed));
}

Intake take_extension(const Study& raced, const Study& given, SpaceChange change) {
  if (raced.config.rule == Rule::halving) {
    throw InputError("halving cannot take in candidates once it has begun; choose another --log");
  }
  if (!raced.config.guarantee.cheapest.empty()) {
    throw InputError(
        "a race for the \"cheapest\" cannot be extended, since new candidates would move the bar after losses were "
        "seen; choose another --log");
  }
  const IntakeTerms terms{given.config, given.seed, groups_of(raced).size(), raced.candidates};
  if (!can_be_listed(change.blocks_gained)) return take_by_drawing(change.blocks_gained, terms);

  if (!change.blocks_gained.empty()) {
    change.gained = only_in(list_candidates(change.blocks_gained, given.seed), without_proposals(raced));
  }
  if (const auto fresh = only_in(change.gained, raced.candidates); fresh.size() < change.gained.size()) {
    throw InputError(
        "a new candidate is in the race already as a proposal, and its losses have been seen, so no certificate could "
        "be about it; exclude it, or choose another --log: {}",
        only_in(change.gained, fresh).front().parameters);
  }
  if (change.gained.empty()) throw InputError("the new [[candidates]] are all in the race already; remove their block");
  return take_from_list(std::move(change.gained), terms);
}

void restore_traits(std::vector<Candidate>& logged, const Study& given) {
  std::unordered_map<std::string_view, const Candidate*> known;
  for (const Candidate& candidate : given.candidates) known[candidate.parameters] = &candidate;
  for (Candidate& candidate : logged) {
    if (const auto found = known.find(candidate.parameters); found != known.end()) {
      candidate.cohort_key = found->second->cohort_key;
      continue;
    }
    Settings settings(Json::parse(candidate.parameters), "a logged candidate");
    try {
      auto traits = given.space->read_candidate(settings);
      candidate.cohort_key = std::move(traits.cohort_key);
    } catch (const SettingError&) {
      continue;  // A check of a key that is no part of the parameters. The candidate passed it when it joined.
    }
  }
}

}  // namespace qrace::study
