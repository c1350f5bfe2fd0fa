#include "scheduler/report/figures/figures.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {

std::vector<Section> draw_figures(const Digest& digest) {
  std::vector<Section> sections;
  const auto add = [&](std::string title, std::initializer_list<std::optional<Figure> (*)(const Digest&)> painters,
                       std::vector<Figure> figures = {}) {
    for (const auto paint : painters) {
      if (auto figure = paint(digest)) figures.push_back(std::move(*figure));
    }
    if (!figures.empty()) sections.push_back({std::move(title), std::move(figures)});
  };
  add(fmt::format("The {} and its rivals", front_title(digest.log)),
      {distribution_figure, curves_figure, rivals_figure}, profile_figures(digest));
  add("The race", {bounds_figure, survivors_figure});
  add("All candidates", {failures_figure, attention_figure});
  add("The effect of each parameter", {spread_figure}, effect_figures(digest));
  add("The cost", {cost_figure, utilisation_figure});
  return sections;
}

Scale loss_scale(const study::Study& study, std::span<const double> losses, std::string_view prefix) {
  auto title = fmt::format("{}{}", prefix, loss_name(study));
  title[0] = static_cast<char>(std::toupper(title[0]));
  if (!study::maximizes(study.config.guarantee)) return fitted_scale(title, losses);
  const auto fitted = fitted_scale(title, losses);
  return negated(linear_scale(title, -fitted.high, -fitted.low));
}

double hopeless_from(const Digest& digest, double factor) {
  if (digest.ranking.empty()) return kInfinity;
  const auto& front = digest.boxes[digest.ranking[0]];
  const double distance = std::abs(front.median - digest.log.study.config.guarantee.ideal);
  // Where losses pass through the ideal, their distance from it is no measure of them, and their spread is.
  const double unit = std::max(distance, 4 * (front.upper - front.lower));
  return unit > 0 && unit < kInfinity ? front.median + (factor - 1) * unit : kInfinity;
}

Pen bound_pen(const Log& log) { return {kRed, "bound " + format_bound(log), 1.8, true}; }

}  // namespace qrace
