#include "worker/metrics/baseline.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "worker/metrics/measure.hpp"
#include "worker/nn/loss.hpp"

namespace qrace::metrics {
namespace {

constexpr std::size_t kMostFitted = 10'000;

enum Feature : std::uint8_t { no_feature, sum_feature, column_feature, row_feature, width_feature, feature_count };
using Features = std::array<double, feature_count>;

struct Form {
  std::string_view name;
  Feature feature = no_feature;
  bool has_offset = true;
};
constexpr std::array kForms{Form{"a constant"},
                            Form{"the scaled sum of the cells", sum_feature, false},
                            Form{"a straight line in the sum of the cells", sum_feature},
                            Form{"a straight line in the cells' barycentre", column_feature},
                            Form{"a straight line in the cells' barycentre", row_feature},
                            Form{"a straight line in the shower's width", width_feature}};

struct Line {
  double offset = 0;
  double slope = 0;
};

double unscaled(double cell, const data::DataSpec& spec) {
  if (spec.cell_scaling == data::CellScaling::none || cell == 0) return cell;
  if (spec.cell_scaling == data::CellScaling::sqrt) return cell * std::abs(cell);
  return std::copysign(spec.log_offset * std::expm1(std::abs(cell)), cell);
}

std::vector<Features> features_of(const data::Dataset& data, const data::DataSpec& spec,
                                  std::span<const std::uint32_t> events) {
  const data::Shape shape = data.layout.shape;
  std::vector<Features> table;
  table.reserve(events.size());
  for (const auto event : events) {
    const float* cell = data.cells.data() + event * shape.cells();
    Features& of = table.emplace_back();
    for (int row = 0; row < shape.height; ++row) {
      for (int column = 0; column < shape.width; ++column) {
        double tower = 0;
        for (int channel = 0; channel < shape.channels; ++channel) tower += unscaled(*cell++, spec);
        of[sum_feature] += tower;
        of[column_feature] += tower * column;
        of[row_feature] += tower * row;
        of[width_feature] += tower * (1.0 * column * column + 1.0 * row * row);
      }
    }
    for (const Feature moment : {column_feature, row_feature, width_feature})
      of[moment] = of[sum_feature] > 0 ? of[moment] / of[sum_feature] : 0;
    of[width_feature] = std::sqrt(
        std::max(0.0, of[width_feature] - of[column_feature] * of[column_feature] - of[row_feature] * of[row_feature]));
  }
  return table;
}

/// Weighted sums over pairs (x, y).
struct Moments {
  double weight = 0, x = 0, y = 0, xx = 0, xy = 0;

  void add(double share, double feature, double target) {
    weight += share;
    x += share * feature;
    y += share * target;
    xx += share * feature * feature;
    xy += share * feature * target;
  }
  double scatter() const { return weight > 0 ? xx - x * x / weight : 0; }
};

/// By least squares, of relative residuals if the metric's are.
std::vector<Line> fit_targets(const Form& form, const data::Dataset& data, std::span<const std::uint32_t> events,
                              std::span<const Features> table) {
  std::vector<Line> lines;
  for (std::size_t index = 0, targets = data.layout.targets; index < targets; ++index) {
    Moments sums;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const double target = data.targets[events[i] * targets + index];
      const double scale = data.metrics->raced.relative ? target * target : 1;
      sums.add(nn::event_weight(data, events[i]) / scale, table[i][form.feature], target);
    }
    const double slope = !form.has_offset     ? sums.xy / sums.xx
                         : sums.scatter() > 0 ? (sums.xy - sums.x * sums.y / sums.weight) / sums.scatter()
                                              : 0;
    lines.push_back({form.has_offset ? (sums.y - slope * sums.x) / sums.weight : 0, slope});
  }
  return lines;
}

/// The logits of Fisher's discriminant: the classes are taken to be normal, with one variance.
std::vector<Line> fit_classes(const Form& form, const data::Dataset& data, std::span<const std::uint32_t> events,
                              std::span<const Features> table) {
  std::vector<Moments> classes(std::max(2, data.layout.outputs));
  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto label = static_cast<std::size_t>(data.targets[events[i]]);
    classes[label].add(nn::event_weight(data, events[i]), table[i][form.feature], 0);
  }
  double scatter = 0;
  double weight = 0;
  for (const Moments& sums : classes) {
    scatter += sums.scatter();
    weight += sums.weight;
  }
  std::vector<Line> lines;
  for (const Moments& sums : classes) {
    const double centre = sums.x / sums.weight;
    const double slope = scatter > 0 ? centre * weight / scatter : 0;
    lines.push_back({std::log(sums.weight) - slope * centre / 2, slope});
  }
  if (data.layout.outputs > 1) return lines;
  return {Line{lines[1].offset - lines[0].offset, lines[1].slope - lines[0].slope}};
}

std::vector<double> predict(const Form& form, std::span<const Line> lines, std::span<const Features> table) {
  std::vector<double> predictions;
  predictions.reserve(table.size() * lines.size());
  for (const Features& of : table) {
    for (const Line& line : lines) predictions.push_back(line.offset + line.slope * of[form.feature]);
  }
  return predictions;
}

}  // namespace

std::optional<Baseline> fit_baseline(const data::Dataset& data, const data::DataSpec& spec) {
  const auto events = data::spread_sample(data.pool, kMostFitted);
  const auto fitted = features_of(data, spec, events);
  const auto tested = features_of(data, spec, data.test);
  const study::MetricSpec& metric = data.metrics->raced;
  const bool of_classes = data::classifies(data.layout.loss);
  std::optional<Baseline> best;
  double least = kInfinity;
  for (const Form& form : kForms) {
    if (of_classes && !form.has_offset) continue;
    const auto lines = (of_classes ? fit_classes : fit_targets)(form, data, events, fitted);
    const auto predictions = predict(form, lines, fitted);
    if (!std::ranges::all_of(predictions, [](double value) { return std::isfinite(value); })) continue;
    const double loss = measure(metric, {data, events, predictions}) * (metric.ranks() ? -1 : 1);
    if (!(loss < least)) continue;
    least = loss;
    best = Baseline{std::string(form.name), predict(form, lines, tested)};
  }
  return best;
}

}  // namespace qrace::metrics
