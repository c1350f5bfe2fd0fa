#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/report/digest.hpp"
#include "scheduler/report/plot/plot.hpp"

// The plots of a report. Each function gives nothing where the race has nothing to show.
namespace qrace {

struct Figure {
  std::string name;  ///< Unique, and safe as the stem of a file's name.
  std::string title;
  std::string caption;
  Plot plot;

  /// A file of its own, with the caption as its key.
  std::string svg() const { return plot.svg(title, caption); }
};

struct Section {
  std::string title;
  std::vector<Figure> figures;  ///< Never empty.
};

std::vector<Section> draw_figures(const Digest& digest);

// history.cpp
std::optional<Figure> bounds_figure(const Digest& digest);
std::optional<Figure> survivors_figure(const Digest& digest);

// winner.cpp
std::optional<Figure> distribution_figure(const Digest& digest);
std::optional<Figure> rivals_figure(const Digest& digest);
std::optional<Figure> curves_figure(const Digest& digest);

// profile.cpp
std::vector<Figure> profile_figures(const Digest& digest);

// field.cpp
std::optional<Figure> failures_figure(const Digest& digest);
std::optional<Figure> attention_figure(const Digest& digest);

// effects.cpp
std::vector<Figure> effect_figures(const Digest& digest);
std::optional<Figure> spread_figure(const Digest& digest);

// effort.cpp
std::optional<Figure> cost_figure(const Digest& digest);
std::optional<Figure> utilisation_figure(const Digest& digest);

// names.cpp
std::string label_of(const Json& value);

/// A candidate's values on the study's axes, less the axis `without`: "optimizer adamw, width 8".
std::string describe_axes(const Digest& digest, std::uint32_t candidate, const ParameterColumn* without = nullptr);

struct Names {
  std::vector<std::string> labels;
  std::string key;  ///< A sentence for the caption, on how to read them.
};
/// Distinct labels: for the others, the settings in which they differ from the first.
Names name_by_difference(const Digest& digest, std::span<const std::uint32_t> candidates);

// figures.cpp
/// An axis that holds these losses, and is labelled with the user's own numbers: "Test loss (relative_rmse)".
Scale loss_scale(const study::Study& study, std::span<const double> losses, std::string_view prefix = "");

/// The loss past which a plot need not reach: `factor` times as far from the ideal as the front runner's median.
double hopeless_from(const Digest& digest, double factor);

/// The pen of the bound, with its value in the legend.
Pen bound_pen(const Log& log);

}  // namespace qrace
