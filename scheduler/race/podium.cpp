#include "scheduler/race/podium.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

void add_places(Podium& podium, const study::Guarantee& guarantee, std::span<const Interval> bounds) {
  std::vector<std::uint32_t> order(bounds.size());
  std::iota(order.begin(), order.end(), 0);
  const auto wanted = std::min<std::size_t>(guarantee.winners, order.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(wanted), {},
                            [&](std::uint32_t j) { return std::pair(bounds[j].ceiling, j); });
  // The least floor of those after each place.
  std::vector<double> rivals(wanted + 1, kInfinity);
  for (std::size_t i = order.size(); i-- > 1;) {
    const auto place = std::min(i, wanted) - 1;
    rivals[place] = std::min({rivals[place], rivals[place + 1], bounds[order[i]].floor});
  }

  for (std::size_t place = 0; place < wanted; ++place) {
    const auto [floor, bound] = bounds[order[place]];
    const bool holds = acceptable(guarantee, bound);
    const bool excused = holds && !guarantee.tight_bound;
    if (!settled(guarantee, rivals[place], bound) || !(excused || settled(guarantee, floor, bound))) {
      podium.open = Question::place;
      podium.bound = bound;
      if (holds) podium.holder = order[place];
      return;
    }
    if (!holds) return;
    podium.places.push_back(order[place]);
  }
}

void add_cheapest(Podium& podium, const study::Guarantee& guarantee, std::span<const Interval> bounds,
                  std::span<const double> costs) {
  std::uint32_t cheapest = podium.places.front();
  podium.bound = study::with_slack(guarantee, bounds[cheapest].ceiling);
  const auto price = [&](std::uint32_t j) { return std::tuple(costs[j], bounds[j].ceiling, j); };
  for (std::uint32_t j = 0; j < bounds.size(); ++j) {
    if (bounds[j].ceiling <= podium.bound && price(j) < price(cheapest)) cheapest = j;
  }
  podium.holder = cheapest;
  for (std::uint32_t j = 0; j < bounds.size(); ++j) {
    if (costs[j] < costs[cheapest] && !passed_over(guarantee, bounds[j].floor, podium.bound)) {
      podium.open = Question::cheapest;
    }
  }
}

}  // namespace

Podium podium_of(const study::Guarantee& guarantee, std::span<const Interval> bounds, std::span<const double> costs) {
  Podium podium;
  add_places(podium, guarantee, bounds);
  if (podium.open == Question::none && !podium.places.empty() && !guarantee.cheapest.empty()) {
    add_cheapest(podium, guarantee, bounds, costs);
  }
  return podium;
}

}  // namespace qrace
