#include "scheduler/race/rules/rule.hpp"

namespace qrace {

// Each is defined in the file of its name.
using RuleMaker = std::unique_ptr<RaceRule>();
RuleMaker certified_rule, lockstep_rule, halving_rule, exhaustive_rule;

std::unique_ptr<RaceRule> make_rule(study::Rule rule) {
  constexpr std::array kMakers{certified_rule, lockstep_rule, halving_rule, exhaustive_rule};
  static_assert(kMakers.size() == study::kRuleNames.size());
  return kMakers[static_cast<std::size_t>(rule)]();
}

std::vector<Allocation> allocations_until(const std::vector<std::uint32_t>& candidates, std::uint32_t until) {
  std::vector<Allocation> allocations;
  allocations.reserve(candidates.size());
  for (const auto candidate : candidates) allocations.push_back({candidate, until});
  return allocations;
}

}  // namespace qrace
