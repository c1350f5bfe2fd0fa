#include "scheduler/race/rules/schedule.hpp"

namespace qrace {

// Each is defined in the file of its name.
using ScheduleMaker = std::unique_ptr<Schedule>();
ScheduleMaker certified_schedule, lockstep_schedule, halving_schedule, exhaustive_schedule;

std::unique_ptr<Schedule> make_schedule(Rule rule) {
  constexpr std::array kMakers{certified_schedule, lockstep_schedule, halving_schedule, exhaustive_schedule};
  static_assert(kMakers.size() == kRuleNames.size());
  return kMakers[static_cast<std::size_t>(rule)]();
}

std::vector<Stint> stints_until(const std::vector<std::uint32_t>& candidates, std::uint32_t until) {
  std::vector<Stint> stints;
  stints.reserve(candidates.size());
  for (const auto candidate : candidates) stints.push_back({candidate, until});
  return stints;
}

}  // namespace qrace
