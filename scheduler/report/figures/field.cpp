// Every candidate as a dot.
#include <algorithm>
#include <array>

#include "common/base/text.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

constexpr double kHopeless = 10;

/// Each candidate's median over the trainings that gave a loss; +∞ if none did.
std::vector<double> typical_losses(const Digest& digest) {
  std::vector<double> typical;
  typical.reserve(digest.losses.size());
  for (auto losses : digest.losses) {
    std::erase(losses, kInfinity);
    typical.push_back(losses.empty() ? kInfinity : sample_quantile(losses, 0.5));
  }
  return typical;
}

/// Plots each candidate's `height` against its typical loss, and sets the well-measured ones apart.
Plot scatter(const Digest& digest, std::span<const double> typical, Scale y,
             const std::function<double(std::uint32_t)>& height) {
  std::array<std::vector<Point>, 3> groups;
  const auto point_of = [&](std::uint32_t candidate) { return Point{typical[candidate], height(candidate)}; };
  for (const auto candidate : digest.ranking) {
    const auto runs = digest.boxes[candidate].runs;
    groups[(runs >= 10) + (runs >= 100)].push_back(point_of(candidate));
  }
  const double size = typical.size() > 500 ? 3 : 5.5;
  std::vector<double> extent(typical.begin(), typical.end());
  const double limit = hopeless_from(digest, kHopeless);
  std::erase_if(extent, [&](double loss) { return loss > limit; });
  Plot plot(loss_scale(digest.log.study, extent, "typical "), std::move(y));
  plot.dots(groups[0], {"#aaaaaa", "n < 10", size});
  plot.dots(groups[1], {kSky, "10 ≤ n < 100", size + 1});
  plot.dots(groups[2], {kBlue, "n ≥ 100", size + 2});
  if (const auto front = front_runner(digest.log)) {
    plot.dots(std::array{point_of(*front)}, {kRed, std::string(front_title(digest.log)), 9});
  }
  return plot;
}

std::size_t count_with_loss(const Digest& digest) {
  return std::ranges::count_if(digest.boxes, [](const Box& box) { return box.least < kInfinity; });
}

std::string omission(const Digest& digest) {
  const auto missing = digest.ranking.size() - count_with_loss(digest);
  const double limit = hopeless_from(digest, kHopeless);
  const auto beyond =
      std::ranges::count_if(typical_losses(digest), [&](double loss) { return loss > limit && loss < kInfinity; });
  std::string text;
  if (beyond > 0) text += fmt::format(" At the edge: {} far worse still.", counted(beyond, "candidate"));
  if (missing > 0) text += fmt::format(" Not shown: {} whose trainings all failed.", counted(missing, "candidate"));
  return text;
}

}  // namespace

std::optional<Figure> failures_figure(const Digest& digest) {
  if (count_with_loss(digest) < 2) return {};
  const auto typical = typical_losses(digest);
  std::vector<double> shares(digest.boxes.size());
  for (const auto candidate : digest.ranking) {
    const double ideal = digest.log.study.config.guarantee.ideal;
    const double limit = ideal + far_above(typical[candidate] - ideal);
    const auto& losses = digest.losses[candidate];
    shares[candidate] =
        100.0 * std::ranges::count_if(losses, [&](double loss) { return loss > limit; }) / losses.size();
  }
  const double most = std::max(std::ranges::max(shares), 10.0);
  return Figure{"failures",
                fmt::format("Failure rate against typical {}", value_name(digest.log.study.config.guarantee)),
                "For each candidate, the share of its n trainings that failed or ended more than 50% worse than its "
                "typical one, the median of those that did not fail. " +
                    sampling_caveat(digest.log) + omission(digest),
                scatter(digest, typical, linear_scale("Failed or far off (%)", -0.05 * most, 1.05 * most),
                        [&](std::uint32_t candidate) { return shares[candidate]; })};
}

std::optional<Figure> attention_figure(const Digest& digest) {
  if (count_with_loss(digest) < 2 || digest.log.study.config.rule == study::Rule::exhaustive) return {};
  const double most = std::ranges::max(digest.boxes, {}, &Box::runs).runs;
  return Figure{"attention", "Where the trainings went",
                "How often the race trained each candidate: the poor ones a few times, and the contenders until they "
                "could be judged." +
                    omission(digest),
                scatter(digest, typical_losses(digest), log_scale("Trainings n", 0.7, 1.6 * most),
                        [&](std::uint32_t candidate) { return digest.boxes[candidate].runs; })};
}

}  // namespace qrace
