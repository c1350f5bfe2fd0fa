#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "scheduler/race/ledger.hpp"

namespace qrace {

/// The next runs of one candidate. The stint ends early if the candidate is eliminated.
struct Stint {
  std::uint32_t candidate = 0;
  std::uint32_t until = 0;  ///< The runs that it has at the end.
  double bar = kInfinity;   ///< It ends early once its floor is above this.
  bool presses = false;     ///< It runs to lower θ, so it goes on although its own ceiling would settle it.
};

/// One round. A plan without stints ends the race without a certificate.
struct Plan {
  std::vector<Stint> stints;               ///< At most one a candidate, and none empty.
  std::vector<Stint> prospects;            ///< What later rounds are likely to ask for.
  double threshold = kInfinity;            ///< τ: a survivor without a stint is parked if its floor is above it.
  std::vector<std::uint32_t> dropped;      ///< Eliminated without proof, by a rule that certifies nothing.
  std::optional<std::uint32_t> favourite;  ///< Who to name while nobody holds a bound, if not the best-scored.
};

/// The code of a Rule: it decides who runs next. No schedule can make a certificate false.
/// To add one, write its file in this folder, name it in common/contest.hpp and list it in schedule.cpp.
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// Called once before each round, with the settled candidates eliminated.
  virtual Plan next_round(const Ledger& ledger) = 0;
};

std::unique_ptr<Schedule> make_schedule(Rule rule);

/// Stints that take each of the candidates to `until` runs.
std::vector<Stint> stints_until(const std::vector<std::uint32_t>& candidates, std::uint32_t until);

}  // namespace qrace
