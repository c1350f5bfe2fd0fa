#include "scheduler/report/plot/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/run.hpp"
#include "common/base/text.hpp"

namespace qrace {
namespace {

/// Ranges stay within these sizes, so that no difference or ratio overflows.
constexpr double kLargest = 1e150;
constexpr double kSmallest = 1e-150;
constexpr double kMargin = 0.05;
constexpr double kLogarithmicFrom = 6;
constexpr double kMostLabels = 7;

/// `decimals` aligns the labels of an evenly divided scale.
std::string tick_label(double value, int decimals = 0) {
  if (value >= 1000 && value < 1e9 && value == std::round(value) && decimals < 1)
    return with_commas(std::llround(value));
  if (std::abs(value) < 1e9 && decimals > 0 && decimals < 6) return fmt::format("{:.{}f}", value, decimals);
  return fmt::format("{:.12g}", value);
}

/// Labels on the multiples of 1, 2 or 5 times a power of ten, with minor ticks between them.
std::vector<Tick> even_ticks(double low, double high, double least_step) {
  const double wanted = std::max((high - low) / kMostLabels, least_step);
  const double power = std::pow(10.0, std::floor(std::log10(wanted)));
  const int factor = wanted <= power ? 1 : wanted <= 2 * power ? 2 : wanted <= 5 * power ? 5 : 10;
  int parts = factor == 2 ? 4 : 5;
  if (factor * power / parts < least_step) parts = 1;
  const double minor = factor * power / parts;
  const auto decimals = static_cast<int>(-std::lround(std::log10(power))) - (factor == 10);
  std::vector<Tick> ticks;
  for (auto i = std::llround(std::ceil(low / minor - 1e-6)); i * minor <= high + 1e-6 * minor; ++i) {
    ticks.push_back({i * minor, i % parts == 0 ? tick_label(i * minor, decimals) : ""});
  }
  return ticks;
}

std::vector<Tick> decade_ticks(double low, double high) {
  const double decades = std::log10(high / low);
  const int stride = static_cast<int>(std::ceil(decades / kMostLabels));
  std::vector<Tick> ticks;
  for (int exponent = static_cast<int>(std::floor(std::log10(low))); exponent <= std::log10(high); ++exponent) {
    if (exponent % stride != 0) continue;
    for (int digit = 1; digit <= (stride == 1 ? 9 : 1); ++digit) {
      const double value = digit * std::pow(10.0, exponent);
      const bool labelled =
          digit == 1 || (decades < 2.5 && (digit == 2 || digit == 5)) || (decades < 1.5 && digit == 3);
      if (value >= low && value <= high) ticks.push_back({value, labelled ? tick_label(value) : ""});
    }
  }
  return ticks;
}

}  // namespace

double Scale::place(double value) const {
  value = value < high ? std::max(value, low) : high;
  if (kind == Kind::logarithmic) return std::log(value / low) / std::log(high / low);
  return (mirrored ? high - value : value - low) / (high - low);
}

double Scale::value_at(double place) const {
  if (mirrored) place = 1 - place;
  return kind == Kind::logarithmic ? low * std::pow(high / low, place) : std::lerp(low, high, place);
}

Scale linear_scale(std::string title, double low, double high) {
  low = std::clamp(low, -kLargest, kLargest);
  high = std::clamp(high, -kLargest, kLargest);
  const double size = std::max(std::abs(low), std::abs(high));
  if (!(high - low > std::max(1e-9 * size, kSmallest))) {
    const double room = size > kSmallest ? kMargin * size : 1;
    high = low + room;
    low -= room;
  }
  return {std::move(title), Scale::Kind::linear, low, high, even_ticks(low, high, 0)};
}

Scale count_scale(std::string title, double most) {
  most = std::max(most, 1.0);
  return {std::move(title), Scale::Kind::linear, 0, most, even_ticks(0, most, 1)};
}

Scale log_scale(std::string title, double low, double high) {
  low = std::clamp(low, kSmallest, kLargest);
  high = std::clamp(high, 1.1 * low, 2 * kLargest);
  return {std::move(title), Scale::Kind::logarithmic, low, high,
          high / low < kLogarithmicFrom ? even_ticks(low, high, 0) : decade_ticks(low, high)};
}

Scale category_scale(std::string title, const std::vector<std::string>& labels) {
  Scale scale{std::move(title), Scale::Kind::categories, -0.5, std::max<double>(labels.size(), 1) - 0.5};
  for (const auto& label : labels) scale.ticks.push_back({static_cast<double>(scale.ticks.size()), label});
  return scale;
}

Scale negated(Scale scale) {
  scale.low = -std::exchange(scale.high, -scale.low);
  for (auto& tick : scale.ticks) tick.value = -tick.value;
  scale.mirrored = true;
  return scale;
}

Scale fitted_scale(std::string title, std::span<const double> values) {
  double low = kInfinity;
  double high = -kInfinity;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, std::clamp(value, -kLargest, kLargest));
    high = std::max(high, std::clamp(value, -kLargest, kLargest));
  }
  if (low > high) return linear_scale(std::move(title), 0, 1);
  if (low > kSmallest && high / low >= kLogarithmicFrom) {
    const double margin = std::pow(high / low, kMargin);
    return log_scale(std::move(title), low / margin, high * margin);
  }
  const double margin = kMargin * (high - low);
  return linear_scale(std::move(title), low - margin, high + margin);
}

}  // namespace qrace
