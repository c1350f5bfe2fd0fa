// What a physicist plots of a model: its response and resolution, or its ROC curve.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "common/base/text.hpp"
#include "scheduler/confirmation/data_summary.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

constexpr std::array kColours{kBlue, kOrange, kGreen};
constexpr double kHopelessProfile = 3;
/// A baseline that is this many times further off than the candidates does not set the axis.
constexpr double kHopelessBaseline = 4;

/// One curve of a profile.
struct View {
  std::string name;
  std::string title;
  std::string x_title;
  std::string y_title;
  std::string meaning;
  std::size_t first = 0;                 ///< Where it begins in a profile.
  std::function<double(double)> height;  ///< Of a stored value.
};

struct Band {
  std::vector<Point> lower;
  std::vector<Point> median;
  std::vector<Point> upper;
};

using Profiles = std::vector<std::span<const float>>;

Band band_of(const Profiles& profiles, std::span<const double> x, const View& view) {
  Band band;
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::vector<double> heights;
    for (const auto profile : profiles) {
      if (view.first + i >= profile.size()) continue;
      if (const double height = view.height(profile[view.first + i]); !std::isnan(height)) heights.push_back(height);
    }
    // A cut that lets no background through has no finite rejection to draw.
    if (heights.empty() || !std::isfinite(x[i]) || !std::isfinite(sample_quantile(heights, 0.5))) continue;
    band.lower.push_back({x[i], sample_quantile(heights, 0.1)});
    band.median.push_back({x[i], sample_quantile(heights, 0.5)});
    band.upper.push_back({x[i], sample_quantile(heights, 0.9)});
  }
  return band;
}

std::vector<View> views_of(const Log& log, const DataSummary& data) {
  if (data.is_roc) {
    return {{"roc", "Background rejection", "Signal efficiency", "Background rejection",
             "One over the share of the background that passes, at each share of the signal", 0,
             [](double passing) { return 1 / passing; }}};
  }
  const auto target = log.study.settings.at("data").value("target", Json("target"));
  const auto x_title = "True " + describe_value(target.is_array() ? target.at(0) : target);
  const double unbiased = data.is_relative;
  return {{"response", "Response", x_title, data.is_relative ? "Prediction / truth" : "Prediction − truth",
           "The mean in each bin of the target", 0, [=](double residual) { return unbiased + residual; }},
          {"resolution", "Resolution", x_title, data.is_relative ? "Relative σ_eff" : "σ_eff",
           "Half the shortest interval that holds 68.3% of the residuals, in each bin of the target", data.x.size(),
           [](double width) { return width; }}};
}

/// Adds the baseline's heights to `extent`, unless they would squeeze it.
bool add_if_near(std::vector<double>& extent, const Band& baseline, const View& view) {
  const auto offset = [&](double height) { return view.name == "roc" ? 0 : std::abs(height - view.height(0)); };
  double reach = 0;
  for (const double height : extent) reach = std::max(reach, offset(height));
  bool is_whole = true;
  for (const auto point : baseline.median) {
    const bool is_near = offset(point.y) <= kHopelessBaseline * reach;
    if (is_near) extent.push_back(point.y);
    is_whole = is_whole && is_near;
  }
  return is_whole;
}

std::optional<Figure> draw(const Digest& digest, const DataSummary& data, const View& view,
                           std::span<const std::uint32_t> shown, std::span<const Profiles> profiles) {
  std::vector<Band> bands;
  std::vector<double> extent;
  for (const auto& own : profiles) {
    const auto& band = bands.emplace_back(band_of(own, data.x, view));
    for (std::size_t i = 0; i < band.median.size(); ++i)
      extent.insert(extent.end(), {band.lower[i].y, band.upper[i].y});
  }
  if (bands[0].median.size() < 2) return {};
  auto baseline = data.baseline ? band_of({data.baseline->profile}, data.x, view) : Band();
  const bool baseline_fits = add_if_near(extent, baseline, view);
  const auto y = fitted_scale(view.y_title, extent);
  for (auto& point : baseline.median) {
    if (point.y < y.low || point.y > y.high) point.y = kInfinity;
  }

  Plot plot(data.is_roc ? linear_scale(view.x_title, 0, 1.02) : fitted_scale(view.x_title, data.x), y);
  const auto names = name_by_difference(digest, shown);
  for (std::size_t i = 0; i < bands.size(); ++i) plot.band(bands[i].lower, bands[i].upper, kColours[i]);
  for (std::size_t i = 0; i < bands.size(); ++i) {
    const auto label = i == 0 ? fmt::format("{}: {}", front_title(digest.log), names.labels[i]) : names.labels[i];
    plot.line(bands[i].median, {kColours[i], label, i == 0 ? 2.4 : 1.4});
  }
  auto caption = fmt::format(
      "{}, on the test events. Lines are medians over up to {} of each candidate, and bands hold their middle 80%.{}",
      view.meaning, counted(profiles[0].size(), "training"), names.key);
  if (data.baseline) {
    plot.line(baseline.median, {kInk, "baseline", 1.4, true});
    caption += fmt::format(" The baseline is {}{}.", data.baseline->name, baseline_fits ? "" : "; it leaves the plot");
  }
  return Figure{view.name, view.title, caption, std::move(plot)};
}

}  // namespace

std::vector<Figure> profile_figures(const Digest& digest) {
  const auto data = data_summary(digest.log);
  if (!data || !front_runner(digest.log)) return {};
  const double limit = hopeless_from(digest, kHopelessProfile);
  std::vector<std::uint32_t> shown;
  std::vector<Profiles> profiles;
  for (const auto candidate : std::span(digest.ranking).first(std::min(digest.ranking.size(), kColours.size()))) {
    Profiles own;
    for (const auto& profile : digest.log.profiles) {
      if (profile.run.candidate == candidate) own.emplace_back(profile.values);
    }
    if (own.empty() && shown.empty()) return {};
    if (own.empty() || digest.boxes[candidate].median > limit) continue;
    shown.push_back(candidate);
    profiles.push_back(std::move(own));
  }
  std::vector<Figure> figures;
  if (shown.empty()) return figures;
  for (const auto& view : views_of(digest.log, *data)) {
    if (auto figure = draw(digest, *data, view, shown, profiles)) figures.push_back(std::move(*figure));
  }
  return figures;
}

}  // namespace qrace
