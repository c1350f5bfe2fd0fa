#include "scheduler/report/measures.hpp"

#include <algorithm>
#include <cmath>

#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

/// `value_of` takes a run's position in the log.
std::vector<double> medians(const Log& log, std::span<const std::uint32_t> candidates, const auto& value_of) {
  std::vector<std::vector<double>> values(log.study.candidates.size());
  for (std::size_t row = 0; row < log.runs.size(); ++row) {
    const auto& run = log.runs[row];
    if (!is_counted(log, run) || run.ending != protocol::Ending::trained) continue;
    if (const double value = value_of(row); !std::isnan(value)) values[run.run.candidate].push_back(value);
  }
  std::vector<double> found(candidates.size());
  std::ranges::transform(candidates, found.begin(), [&](std::uint32_t candidate) {
    return values[candidate].empty() ? std::nan("") : sample_quantile(values[candidate], 0.5);
  });
  return found;
}

}  // namespace

Measure measure_seconds(const Log& log, std::span<const std::uint32_t> candidates) {
  return {"seconds", medians(log, candidates, [&](std::size_t row) { return log.runs[row].seconds; })};
}

std::vector<Measure> measure_metrics(const Log& log, std::span<const std::uint32_t> candidates, std::size_t most) {
  std::vector<Measure> measures;
  for (const auto& metric : log.metrics) {
    if (measures.size() == most) break;
    measures.push_back({metric.first, medians(log, candidates, [&](std::size_t row) { return metric.second[row]; })});
  }
  return measures;
}

bool has_weights(const study::Study& study) {
  return std::ranges::any_of(study.candidates, [](const auto& candidate) { return candidate.weight_count > 0; });
}

std::string format_measure(double value, int digits) {
  if (std::isnan(value)) return {};
  const bool is_long = std::abs(value) >= std::pow(10, digits - 1) && std::abs(value) < 1e9;
  return is_long ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

}  // namespace qrace
