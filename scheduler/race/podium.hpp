#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/study/race_config.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// A race answers these in turn: each of the `winners` places, and then which is the `cheapest`.
enum class Question { place, cheapest, none };

/// All that a set of bounds certifies. It is a function of the bounds alone, whatever schedule led to them.
struct Podium {
  /// In order of their ceilings. Each is certified against all that are not before it.
  std::vector<std::uint32_t> places;
  Question open = Question::none;
  /// Of an open place, the least ceiling among the rest. Otherwise, under `cheapest`, the most that is good enough.
  double bound = kInfinity;
  /// Who has that least ceiling, if it is acceptable; or the cheapest whose ceiling is good enough, which is certified
  /// once no question is open.
  std::optional<std::uint32_t> holder;
};

/// `costs` has one entry a candidate under `cheapest`.
Podium podium_of(const study::Guarantee& guarantee, std::span<const Interval> bounds, std::span<const double> costs);

/// Whether a candidate with this floor is shown not to be good enough for `cheapest`.
inline bool passed_over(const study::Guarantee& guarantee, double floor, double good_enough) {
  return study::tolerated(guarantee, floor) > good_enough;
}

}  // namespace qrace
