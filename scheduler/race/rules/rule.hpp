#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "scheduler/race/ledger.hpp"

namespace qrace {

/// The next runs of one candidate. The allocation ends early if the candidate is eliminated.
struct Allocation {
  std::uint32_t candidate = 0;
  std::uint32_t until = 0;   ///< The runs that it has at the end.
  double bar = kInfinity;    ///< It ends early once its floor is above this.
  bool presses = false;      ///< It runs to lower θ, so it goes on although its own ceiling would settle it.
  double goal = -kInfinity;  ///< It ends early once its ceiling is at most this.
};

/// One round. A plan without allocations ends the race without a certificate.
struct Plan {
  std::vector<Allocation> allocations;     ///< At most one a candidate, and none empty.
  std::vector<Allocation> prospects;       ///< What later rounds are likely to ask for.
  double threshold = kInfinity;            ///< τ: a survivor without an allocation is parked if its floor is above it.
  std::vector<std::uint32_t> dropped;      ///< Eliminated without proof, by a rule that certifies nothing.
  std::optional<std::uint32_t> favourite;  ///< Who to name while nobody holds a bound, if not the best-scored.
};

/// The code of a Rule: it decides who runs next. No rule can make a certificate false.
/// To add one, write its file in this folder, name it in common/study/race_config.hpp and list it in rule.cpp.
class RaceRule {
 public:
  virtual ~RaceRule() = default;

  /// Called once before each round, with the settled candidates eliminated.
  virtual Plan next_round(const Ledger& ledger) = 0;

  /// Whether the next proposals should wait for another round. That round must not be able to end the race.
  virtual bool delays_proposals(const Ledger& /*ledger*/) const { return false; }
};

std::unique_ptr<RaceRule> make_rule(study::Rule rule);

/// Allocations that take each of the candidates to `until` runs.
std::vector<Allocation> allocations_until(const std::vector<std::uint32_t>& candidates, std::uint32_t until);

}  // namespace qrace
