#include "scheduler/coordinator/proposals.hpp"

#include <algorithm>

#include "common/study/candidate_set.hpp"
#include "common/study/neighbourhood.hpp"
#include "common/study/space.hpp"
#include "scheduler/log/growth.hpp"
#include "scheduler/race/surrogate.hpp"

namespace qrace {
namespace {

/// The surrogate chooses among this many points, half of which lie near this many of the best candidates.
constexpr std::size_t kProspects = 8000;
constexpr std::size_t kCentres = 20;

/// `count` promising candidates of the study's space that are not in the race, with names. They depend on the counted
/// losses alone.
std::vector<study::Candidate> propose(const study::Study& study, const Race& race, std::uint32_t count) {
  const Standing standing = race.standing();
  const auto raced = study.candidates.size();
  std::vector<Json> axes;
  axes.reserve(study.candidates.size());
  for (const auto& candidate : study.candidates) axes.push_back(Json::parse(candidate.axes));
  std::vector<const Json*> tried(raced);
  std::ranges::transform(axes, tried.begin(), [](const Json& point) { return &point; });
  auto best = tried;
  std::ranges::stable_sort(best, {}, [&](const Json* point) { return standing.candidates[point - axes.data()].score; });
  best.resize(std::min(raced, kCentres));

  const Seed seed = split(split(study.groups.front().salt, "proposals"), raced);
  const auto prospects = study::draw_prospects(study.space->blocks, best, kProspects + count, seed);
  std::vector<const Json*> untried(prospects.size());
  std::ranges::transform(prospects, untried.begin(), [](const study::Prospect& prospect) { return &prospect.axes; });

  study::CandidateSet set(study.candidates);
  for (const auto position : rank_by_promise(tried, race.losses(), untried, seed)) {
    if (set.size() == raced + count) break;
    try {
      const auto& [block, choice, point] = prospects[position];
      if (auto candidate = block->candidate_at(choice)) set.add(std::move(*candidate));
    } catch (const InputError&) {
      continue;  // A race does not end for a point that it need not run.
    }
  }
  for (const auto& candidate : study.space->spare) {
    if (set.size() < raced + count) set.add(candidate);
  }
  if (set.size() < raced + count) {
    throw InputError("{}: its [[candidates]] no longer have enough points left for the race's proposals; restore them",
                     study.file.string());
  }
  return std::move(set).take(raced);
}

}  // namespace

void supply_proposals(Race& race, LogWriter& writer) {
  while (const auto count = race.wanted_proposals()) {
    const auto proposals = propose(writer.log().study, race, count);
    writer.append(Record{.kind = std::string(kProposalsRecord), .added = proposals});
    race.add_proposals();
  }
}

}  // namespace qrace
