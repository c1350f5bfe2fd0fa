#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/study/group.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// Where a race stood when its terms last changed, or it was last extended. It goes on from there.
struct HeadStart {
  std::vector<std::uint32_t> runs;         ///< Those counted then, of each candidate that it had after the change.
  std::vector<std::uint32_t> last_rounds;  ///< Likewise; see CandidateStanding.
  std::vector<Round> rounds;
};

/// Who races, beside the terms.
struct Lineup {
  std::vector<study::Group> groups;
  std::uint32_t candidates = 0;  ///< With the proposals that are made already.
  std::vector<double> costs;     ///< Of each, under `cheapest`.
  std::optional<HeadStart> head_start;
};

/// A new race over a space of this size. Under `top_share` it may have fewer candidates than that.
inline Lineup new_lineup(const study::RaceConfig& config, double space, Seed salt = 0) {
  study::Group group = study::plan_group(config, 0, space);
  group.salt = salt;
  return {.groups = {group}, .candidates = group.size};
}

}  // namespace qrace
