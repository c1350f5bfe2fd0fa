#include "scheduler/report/figures/figures.hpp"

#include <cctype>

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
  add("The race", {bounds_figure, survivors_figure});
  add(fmt::format("The {} and its rivals", front_title(digest.log)),
      {distribution_figure, rivals_figure, curves_figure});
  add("All candidates", {failures_figure, attention_figure});
  add("The effect of each parameter", {spread_figure}, effect_figures(digest));
  add("The cost", {cost_figure, utilisation_figure});
  return sections;
}

std::string loss_title(const study::Study& study) {
  auto title = loss_name(study);
  title[0] = static_cast<char>(std::toupper(title[0]));
  return title;
}

std::string describe_axes(const Digest& digest, std::uint32_t candidate, const ParameterColumn* without) {
  auto values = Json::object();
  for (const auto& axis : digest.columns.axes) {
    if (&axis != without && !axis.value_of(candidate).is_null()) values[axis.key] = axis.value_of(candidate);
  }
  return describe_parameters(values);
}

Pen bound_pen(const Log& log) { return {kRed, "bound θ = " + format_bound(log), 1.8, true}; }

}  // namespace qrace
