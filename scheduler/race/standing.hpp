#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/base/run.hpp"

// What a race has found so far, as plain values. Logs store all of it.
namespace qrace {

/// The race itself is never `interrupted`; whoever stops driving it says so.
enum class Status { running, certified, budget, interrupted, uncertified, none_qualifies };
inline constexpr std::array<std::string_view, 6> kStatusNames{"running",     "certified",   "budget",
                                                              "interrupted", "uncertified", "none_qualifies"};
constexpr std::string_view name_of(Status status) { return kStatusNames[static_cast<std::size_t>(status)]; }

/// The race in brief. Its bounds are true at any moment, so an unfinished race has a partial certificate.
struct Summary {
  Status status = Status::running;
  std::optional<std::uint32_t> winner;  ///< Who holds the bound, or the best-scored so far while nobody does.
  double loss_bound = kInfinity;        ///< θ: the least ceiling.
  double floor = -kInfinity;            ///< The least floor, eliminated or not, of all but proposals.
  std::uint64_t runs = 0;               ///< Those counted.
  std::uint32_t rounds = 0;             ///< Those finished.
  std::uint32_t survivors = 0;          ///< Not eliminated; the parked ones are among them.
  std::uint32_t parked = 0;
};

struct Interval {
  double floor = -kInfinity;
  double ceiling = kInfinity;
};

/// Logs store these numbers.
enum class Fate : std::uint8_t { racing = 0, parked = 1, eliminated = 2 };
inline constexpr std::array<std::string_view, 3> kFateNames{"racing", "parked", "eliminated"};
constexpr std::string_view name_of(Fate fate) { return kFateNames[static_cast<std::size_t>(fate)]; }

struct CandidateStanding {
  std::uint32_t runs = 0;  ///< Its instances 0 … runs − 1 are counted.
  double ceiling = kInfinity;
  double floor = -kInfinity;
  double score = kInfinity;  ///< The criterion, estimated from its counted losses. It ranks, and proves nothing.
  Fate fate = Fate::racing;
  std::uint32_t last_round = 0;  ///< The last round, from 1, that counted a run of it or eliminated it.
};

/// The race at the end of one round.
struct Round {
  Summary summary;
  double threshold = kInfinity;  ///< τ: a survivor whose floor is above it is parked.
};

/// Which order statistics the bounds are. Entry t is for t losses, and holds the rank from the largest, from 1;
/// 0 means that there is no bound yet. Both are empty where bounds are not order statistics.
struct RankTables {
  std::vector<std::uint32_t> ceiling;
  std::vector<std::uint32_t> floor;
};

struct Standing {
  Summary summary;
  std::vector<CandidateStanding> candidates;
  std::vector<Round> rounds;
  RankTables ranks;  ///< For the first set of levels, up to the most runs that any of its candidates has.
  std::vector<RankTables> more_ranks;  ///< For the other sets; see study::levels_of.
};

}  // namespace qrace
