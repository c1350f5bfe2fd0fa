#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/study/race_config.hpp"
#include "scheduler/race/bounds/bounds.hpp"
#include "scheduler/race/lineup.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// The exact probabilities, in the worst case, that one candidate's bound is ever false within the tables' length.
struct TableErrors {
  double ceiling = 0;
  double floor = 0;
};

/// The tables must be equally long, with no rank above its number of losses. With probability `coin`, the first
/// loss is a floor whatever they say.
TableErrors table_errors(const study::Guarantee& guarantee, const RankTables& ranks, double coin = 0);

/// What failures have added to the plain losses of a race.
struct Doubts {
  std::set<RunId> intervals;             ///< Runs that ceilings read as +∞; see RunLoss.
  std::vector<std::uint32_t> set_aside;  ///< Candidates that the claim is not about.
};

struct Audit {
  /// A sentence for each way in which the claim does not follow from the losses; none if it stands.
  std::vector<std::string> findings;
  /// At most this is risked by the bounds: computed for rank tables, and the groups' shares of δ for the mean.
  double error_probability = 0;
  std::optional<std::uint32_t> winner;  ///< Who holds the recomputed bound, if it is finite.
  double loss_bound = kInfinity;
  double floor = -kInfinity;
  std::vector<Interval> bounds;  ///< Each candidate's; none if the tables or the losses allow none.
};

/// Sums and logarithms may differ in their last bits between machines; order statistics may not.
bool agree(const study::Guarantee& guarantee, double claimed, double found);

/// Checks the claim of a race whose rule `certifies`, finished or not, with no knowledge of its rule.
/// `losses` has an entry for every candidate: its counted losses in instance order. The claim's tables may be any
/// release's, since they are proved valid here; under the mean they are ignored.
Audit audit(const study::Guarantee& guarantee, const Lineup& lineup, std::span<const std::vector<double>> losses,
            const Standing& claimed, const Doubts& doubts = {});

}  // namespace qrace
