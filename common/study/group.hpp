#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/study/candidate.hpp"
#include "common/study/race_config.hpp"

// How a race's risk of a false certificate is shared out. See docs/theory-search.md.
namespace qrace::study {

/// The candidates that joined a race together: at its start, or in one extension. They stand for a space, of which
/// they are all or a random sample. In the race's list they are consecutive, and any proposals follow them.
struct Group {
  std::uint32_t first = 0;
  std::uint32_t size = 0;     ///< Without proposals.
  double space = 0;           ///< The candidates that they stand for; infinite if those were never listed.
  std::uint32_t draws = 0;    ///< What it took to get `size` distinct candidates.
  std::uint32_t repeats = 0;  ///< This many, which come first, were drawn more than once.
  std::uint32_t places = 0;   ///< Reserved for proposals.
  double risk = 0;            ///< Its share of δ.
  double coin = 0;            ///< φ: the chance that a candidate's first loss is a floor.
  Seed salt = 0;              ///< Enters its coins and its trainings' seeds. 0 in a race begun in format 1.

  bool operator==(const Group&) const = default;
};

/// The group number `number`, from 0, for a space of this size: all but `first`, `repeats` and `salt`, and with
/// `size` equal to `draws`. Throws SettingError if that takes too many draws.
Group plan_group(const RaceConfig& config, std::size_t number, double space);

/// δ_s, the most that the group `number` may risk.
double risk_of_group(const Guarantee& guarantee, std::size_t number);

/// The one group of a race begun in format 1. It spends all of δ, and tosses no coin.
Group group_without_reserve(const Guarantee& guarantee, std::uint32_t candidates);

/// A hash of all that must be chosen before the group's losses are seen. The candidates' order does not enter.
Seed salt_of(Seed study, const Guarantee& guarantee, std::size_t number, std::span<const Candidate> candidates);

/// M: the certificate is competitive with all but fewer than this many of a listed space.
double top_count(const Guarantee& guarantee, double space);

/// The most that each bound of one set of rank tables may risk.
struct Levels {
  double ceiling = 0;
  double floor = 0;  ///< With what the coin risks.
  double coin = 0;
  double crowd = 0;  ///< From 0 with few candidates to 1 with many.
};

/// For each group one set, and then another if it has repeats.
std::vector<Levels> levels_of(const Guarantee& guarantee, std::span<const Group> groups);

/// What a group's floors risk in all, if each fails with probability `floor`, and a repeat's with `repeated_floor`.
double floors_risk(const Guarantee& guarantee, const Group& group, double floor, double repeated_floor);

/// A candidate's part in its group.
struct Role {
  std::uint32_t group = 0;
  std::uint32_t levels = 0;  ///< A position in `levels_of`.
  bool heads = false;        ///< Its first loss is a floor.
  bool proposed = false;
};

Role role_of(std::span<const Group> groups, std::uint32_t candidate);

/// How many candidates a race of these groups has once all its proposals are made. An extension ends the proposals.
inline std::uint32_t capacity_of(std::span<const Group> groups) {
  return groups.back().first + groups.back().size + groups.back().places;
}

Json group_json(const Group& group);
Group group_from_json(const Json& json);

}  // namespace qrace::study
