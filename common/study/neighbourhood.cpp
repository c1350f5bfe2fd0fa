#include "common/study/neighbourhood.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace qrace::study {
namespace {

/// A neighbour differs on about this many axes.
constexpr double kChangedAxes = 1.5;
/// On a continuous axis it always moves, by about this part of the range.
constexpr double kStep = 0.06;

void move_near(Grid::Choice& choice, const Grid& grid, const Json& centre, Random& random) {
  const auto varying = static_cast<double>(std::ranges::count(grid.axes(), true, &Axis::varies));
  for (std::size_t i = 0; i < choice.size(); ++i) {
    const Axis& axis = grid.axes()[i];
    const auto position = centre.contains(axis.key) ? axis.position_of(centre[axis.key]) : std::nullopt;
    if (!position || random.uniform() * (varying + 1) < kChangedAxes) continue;
    const auto size = static_cast<double>(axis.size());
    const double step = axis.span ? kStep * size * random.normal() : 0;
    choice[i] = static_cast<std::size_t>(std::clamp(static_cast<double>(*position) + step, 0.0, size - 1));
  }
}

}  // namespace

std::vector<Prospect> draw_prospects(std::span<const Block> blocks, std::span<const Json* const> best,
                                     std::size_t count, Seed seed) {
  Random random(seed);
  std::vector<Prospect> prospects;
  std::set<std::pair<const Block*, Json>> seen;
  for (std::size_t draw = 0; draw < count; ++draw) {
    const Block& block = blocks[random.below(blocks.size())];
    auto choice = block.draw(random.bits());
    if (draw % 2 == 0 && !best.empty()) {
      move_near(choice, block.grid(), *best[random.below(1 + random.below(best.size()))], random);
    }
    try {
      auto point = block.grid().point(choice);
      if (point && seen.emplace(&block, point->axes).second) {
        prospects.push_back({&block, std::move(choice), std::move(point->axes)});
      }
    } catch (const SettingError&) {
      continue;  // A race does not end for a point that it need not run.
    }
  }
  return prospects;
}

}  // namespace qrace::study
