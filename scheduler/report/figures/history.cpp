// How the race went, round by round.
#include <algorithm>
#include <cmath>

#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"

namespace qrace {
namespace {

constexpr std::size_t kMostDots = 50;

}  // namespace

std::optional<Figure> bounds_figure(const Digest& digest) {
  const auto& log = digest.log;
  const auto& now = log.standing.summary;
  if (!study::certifies(log.study.config)) return {};
  const auto& guarantee = log.study.config.guarantee;
  auto rounds = log.standing.rounds;
  if (rounds.empty() || rounds.back().summary.runs < now.runs) rounds.push_back({now});
  std::vector<Point> bounds;
  std::vector<Point> floors;
  std::vector<Point> thresholds;
  std::vector<double> shown;
  for (const auto& [summary, threshold] : rounds) {
    const double number = bounds.size() + 1;
    bounds.push_back({number, summary.loss_bound});
    floors.push_back({number, summary.floor});
    thresholds.push_back({number, threshold});
    shown.insert(shown.end(), {summary.loss_bound, summary.floor});
  }
  if (std::ranges::none_of(shown, [](double loss) { return std::isfinite(loss); })) return {};
  // Early thresholds are wild, and would hide the bounds if they set the scale.
  shown.push_back(std::ranges::min(thresholds, {}, &Point::y).y);
  shown.push_back(guarantee.target_loss.value_or(kInfinity));
  const auto y = fitted_scale(loss_title(log.study), shown);
  std::erase_if(thresholds, [&](Point threshold) { return threshold.y > y.high; });

  Plot plot(count_scale("Round", 1.03 * rounds.size()), y);
  const auto trace = [&](std::span<const Point> points, const Pen& pen) {
    plot.line(points, pen);
    plot.dots(points.size() > kMostDots ? points.last(1) : points, {pen.colour, "", 6});
  };
  trace(bounds, {kRed, "bound θ", 2});
  trace(floors, {kBlue, "least floor", 2});
  plot.line(thresholds, {kGrey, "parking threshold", 1.1, true});
  if (const auto target = guarantee.target_loss) {
    plot.line(std::to_array<Point>({{0, *target}, {1.03 * rounds.size(), *target}}), {kGreen, "target", 1.4});
  }
  return Figure{"bounds", "The bound and the floor close in",
                fmt::format("The bound θ lies above the {} of the candidate that holds it, and the least floor below "
                            "the best {} of any candidate. Both hold at every moment, with the certificate's "
                            "confidence, and are drawn where they are finite. The threshold only decides whom to "
                            "train next, and proves nothing.",
                            criterion_name(guarantee), rival_criterion_name(guarantee)),
                std::move(plot)};
}

std::optional<Figure> survivors_figure(const Digest& digest) {
  const auto& rounds = digest.log.standing.rounds;
  if (rounds.size() < 2) return {};
  const double candidates = digest.losses.size();
  const bool many = candidates > 100;
  // A logarithmic axis has no 0.
  const auto height = [&](double count) { return many && count == 0 ? kInfinity : count; };
  std::vector<Point> survivors{{0, candidates}};
  std::vector<Point> parked{{0, height(0)}};
  std::vector<Point> racing{{0, candidates}};
  bool any_parked = false;
  for (const auto& round : rounds) {
    const double number = survivors.size();
    survivors.push_back({number, height(round.summary.survivors)});
    parked.push_back({number, height(round.summary.parked)});
    racing.push_back({number, height(round.summary.survivors - round.summary.parked)});
    any_parked = any_parked || round.summary.parked > 0;
  }
  Plot plot(count_scale("Rounds finished", 1.03 * rounds.size()),
            many ? log_scale("Candidates", 0.7, 1.6 * candidates) : count_scale("Candidates", 1.08 * candidates));
  plot.steps(survivors, {kInk, "survivors", 2.2});
  if (any_parked) {
    plot.steps(parked, {kOrange, "parked", 1.8, true});
    plot.steps(racing, {kGreen, "racing"});
  }
  return Figure{"survivors", "Who is still in the race",
                any_parked
                    ? "Survivors are the candidates not yet eliminated. The parked ones among them look too poor "
                      "to train for now; they are woken if that changes, and eliminated once the bound allows."
                    : "Survivors are the candidates not yet eliminated.",
                std::move(plot)};
}

}  // namespace qrace
