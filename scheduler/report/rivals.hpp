#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/log/log.hpp"

namespace qrace {

/// How a rival's trainings look beside those of the holder of the bound. It describes what was seen, like for like,
/// and proves nothing.
enum class Relation {
  none,          ///< It is the holder, it has no runs or crashed, or there is no bound.
  better,        ///< By the criterion, by more than the tolerance.
  often_better,  ///< In its median, clearly and by more than the tolerance, but not by the criterion.
  tied,          ///< Its trainings do not tell it from the holder.
  worse,
};
inline constexpr std::array<std::string_view, 5> kRelationNames{"", "looked better", "less steady", "tied", "worse"};
constexpr std::string_view name_of(Relation relation) { return kRelationNames[static_cast<std::size_t>(relation)]; }

/// Each candidate's relation, from their counted losses.
std::vector<Relation> relate(const Log& log, std::span<const std::vector<double>> losses);

/// The candidates that the verdict singles out, apart from the winner: "place 2", "cheapest", "crashed".
std::map<std::uint32_t, std::string> distinctions(const Log& log);

}  // namespace qrace
