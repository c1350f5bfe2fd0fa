// How the race went, round by round.
#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording.hpp"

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
  const auto y = loss_scale(log.study, shown);
  std::erase_if(thresholds, [&](Point threshold) { return threshold.y > y.high; });

  Plot plot(count_scale("Round", 1.03 * rounds.size()), y);
  const auto trace = [&](std::span<const Point> points, const Pen& pen) {
    plot.line(points, pen);
    plot.dots(points.size() > kMostDots ? points.last(1) : points, {pen.colour, "", 6});
  };
  trace(bounds, {kRed, "bound", 2});
  trace(floors, {kBlue, "best possible", 2});
  plot.line(thresholds, {kGrey, "parking threshold", 1.1, true});
  if (const auto target = guarantee.target_loss) {
    plot.line(std::to_array<Point>({{0, *target}, {1.03 * rounds.size(), *target}}), {kGreen, "target", 1.4});
  }
  return Figure{
      "bounds", "The gap closes",
      fmt::format("The leader's {} is no worse than the bound, and {} a {} better than the best "
                  "possible. Both hold at every moment, at {} confidence, and the race ends when they meet "
                  "within the tolerance. The threshold only decides whom to train next.",
                  criterion_name(guarantee),
                  guarantee.top_share > 0 ? fmt::format("less than {} of the space has", percent(guarantee.top_share))
                                          : "no candidate has",
                  rival_criterion_name(guarantee), percent(study::confidence_of(log.study))),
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
  const auto front = front_runner(digest.log);
  const auto* standing = front ? &digest.log.standing.candidates[*front] : nullptr;
  for (const auto& round : rounds) {
    const double number = survivors.size();
    // The race counts its front runner out too, once that needs no more runs.
    const bool front_is_out = standing && standing->fate == Fate::eliminated && number >= standing->last_round;
    const bool is_end = is_final(digest.log.standing.summary.status) && &round == &rounds.back();
    const double left = is_end ? front.has_value() : round.summary.survivors + front_is_out;
    const double resting = is_end ? 0 : round.summary.parked;
    survivors.push_back({number, height(left)});
    parked.push_back({number, height(resting)});
    racing.push_back({number, height(left - resting)});
    any_parked = any_parked || resting > 0;
  }
  Plot plot(count_scale("Rounds finished", 1.03 * rounds.size()),
            many ? log_scale("Candidates", 0.7, 1.6 * candidates) : count_scale("Candidates", 1.08 * candidates));
  plot.steps(survivors, {kInk, "survivors", 2.2});
  if (any_parked) {
    plot.steps(parked, {kOrange, "parked", 1.8, true});
    plot.steps(racing, {kGreen, "racing"});
  }
  plot.dots(std::span(survivors).last(1), {kInk, "", 7});
  return Figure{"survivors", "Who is still in the race",
                any_parked
                    ? "Survivors are the candidates not yet eliminated. The parked ones among them look too poor "
                      "to train for now; they are woken if that changes, and eliminated once the bound allows."
                    : "Survivors are the candidates not yet eliminated.",
                std::move(plot)};
}

}  // namespace qrace
