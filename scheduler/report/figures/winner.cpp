// The winner, or the leader so far, and those nearest to it.
#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

constexpr std::size_t kRivals = 9;
constexpr std::uint64_t kRunsForBox = 5;
constexpr double kHopelessRival = 2;

/// The greatest loss that is near enough to the others to share an axis with them.
double last_in_view(std::span<const double> losses, const Box& box) {
  double last = box.least;
  for (const double loss : losses) {
    if (std::isfinite(loss) && loss <= box.fence()) last = std::max(last, loss);
  }
  return last;
}

}  // namespace

std::optional<Figure> distribution_figure(const Digest& digest) {
  const auto front = front_runner(digest.log);
  if (!front || digest.boxes[*front].runs < digest.boxes[*front].failed + 2) return {};
  const auto& losses = digest.losses[*front];
  const auto& box = digest.boxes[*front];
  const double bound = digest.log.standing.summary.loss_bound;
  const auto x = loss_scale(digest.log.study, std::array{box.least, last_in_view(losses, box), bound});

  std::vector<Point> bins(std::clamp<std::size_t>(std::lround(1.5 * std::sqrt(losses.size())), 8, 50));
  for (const double loss : losses) {
    if (loss <= x.high) ++bins[std::min<std::size_t>(std::floor(x.place(loss) * bins.size()), bins.size() - 1)].y;
  }
  for (std::size_t i = 0; i < bins.size(); ++i) bins[i].x = x.value_at(static_cast<double>(i) / bins.size());
  bins.push_back({x.value_at(1), 0});
  Plot plot(x, count_scale("Trainings per bin", 1.1 * std::ranges::max(bins, {}, &Point::y).y));
  plot.area(bins, {kBlue, counted(box.runs, "training")});
  plot.vertical_rule(bound, bound_pen(digest.log));

  const auto above = [&](double limit) { return std::ranges::count_if(losses, [&](double l) { return l > limit; }); };
  auto caption = fmt::format("The counted trainings of {}.", digest.log.study.candidates[*front].name);
  if (std::isfinite(bound)) {
    caption += fmt::format(" {:.1f}% of them meet the bound.", 100.0 * (box.runs - above(bound)) / box.runs);
  }
  if (const std::uint64_t beyond = above(x.high)) {
    caption += fmt::format(" Off the plot: {} failed and {} ended beyond its edge.", with_commas(box.failed),
                           with_commas(beyond - box.failed));
  }
  return Figure{"distribution",
                fmt::format("The {}'s {}", front_title(digest.log), values_name(digest.log.study.config.guarantee)),
                caption + " It was chosen on these same trainings, so they may flatter it.", std::move(plot)};
}

std::optional<Figure> rivals_figure(const Digest& digest) {
  const auto shown = std::span(digest.ranking).first(std::min(digest.ranking.size(), kRivals + 1));
  if (shown.size() < 2) return {};
  const auto& log = digest.log;
  const auto& guarantee = log.study.config.guarantee;
  const auto names = name_by_difference(digest, shown);
  const double limit = hopeless_from(digest, kHopelessRival);
  std::vector<double> extent{log.standing.summary.loss_bound};
  std::vector<Point> scores;
  for (const auto candidate : shown) {
    const auto& box = digest.boxes[candidate];
    scores.push_back({log.standing.candidates[candidate].score, static_cast<double>(scores.size())});
    if (box.median > limit) continue;
    extent.insert(extent.end(), {box.least, std::min(limit, last_in_view(digest.losses[candidate], box))});
  }
  const auto x = loss_scale(log.study, extent);
  std::erase_if(scores, [&](Point score) { return score.x > x.high; });

  Plot plot(x, category_scale("", names.labels));
  if (front_runner(log)) plot.swatch(kBlue, std::string(front_title(log)));
  plot.swatch(kGrey, "rivals");
  for (std::size_t row = 0; row < shown.size(); ++row) {
    const auto& box = digest.boxes[shown[row]];
    const auto colour = shown[row] == front_runner(log) ? kBlue : kGrey;
    plot.remark(row, "n = " + with_commas(box.runs));
    if (box.median > std::max(limit, x.high) || box.least == kInfinity) {
      plot.note(row, box.median == kInfinity ? "most failed" : "median " + format_score(guarantee, box.median));
      continue;
    }
    if (box.runs >= kRunsForBox || box.greatest > x.high) {
      plot.box(row, box, colour);
      continue;
    }
    std::vector<Point> runs;
    for (const double loss : digest.losses[shown[row]]) runs.push_back({loss, static_cast<double>(row)});
    plot.dots(runs, {colour, "", 9});
  }
  plot.dots(scores, {kInk, "observed " + criterion_name(log.study.config.guarantee), 5.5});
  plot.vertical_rule(log.standing.summary.loss_bound, bound_pen(log));
  return Figure{"rivals", "The best candidates side by side",
                "Boxes hold the middle half of n trainings, with the median marked. Whiskers reach the best and the "
                "worst; an arrow stands for a training that failed or lies beyond the plot. Large dots are single "
                "trainings, too few for a box. " +
                    sampling_caveat(log) + names.key,
                std::move(plot)};
}

std::optional<Figure> curves_figure(const Digest& digest) {
  std::vector<std::vector<Point>> lines;
  std::vector<double> extent;
  double epochs = 0;
  for (const auto& curve : digest.log.curves) {
    if (curve.run.candidate != front_runner(digest.log) || curve.losses.size() < 2) continue;
    auto& line = lines.emplace_back();
    for (const double loss : curve.losses) {
      line.push_back({std::ceil((line.size() + 1.0) * curve.epochs / curve.losses.size()), loss});
      extent.push_back(loss);
    }
    epochs = std::max<double>(epochs, curve.epochs);
  }
  if (lines.empty()) return {};
  const auto parameters = Json::parse(digest.log.study.candidates[*front_runner(digest.log)].parameters);
  const char* step = parameters.value("family", Json()) == "vpboost" ? "Learners" : "Epoch";
  Plot plot(count_scale(step, 1.03 * epochs), fitted_scale("Training loss", extent));
  for (const auto& line : lines) plot.line(line, {kBlue, "", 1});
  return Figure{"curves", fmt::format("The {}'s learning curves", front_title(digest.log)),
                fmt::format("The loss on the training subsample, in its first {}.", counted(lines.size(), "training")),
                std::move(plot)};
}

}  // namespace qrace
