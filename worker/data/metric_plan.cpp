#include "worker/data/metric_plan.hpp"

#include <fmt/ranges.h>

#include <array>
#include <string>

#include "common/base/text.hpp"

namespace qrace::data {
namespace {

using study::MetricSpec;

constexpr std::size_t kEventsForEdges = 20'000;
constexpr std::size_t kProfileBins = 8;

/// Bins with about as many training events each. Equal values share a bin, so there may be fewer than `count`.
std::vector<double> equal_edges(const Bins& bins, std::span<const std::uint32_t> pool, std::size_t count) {
  std::vector<float> values;
  for (const auto event : spread_sample(pool, kEventsForEdges)) values.push_back(bins.values[event * bins.stride]);
  std::ranges::sort(values);
  std::vector<double> edges{-kInfinity};
  for (std::size_t bin = 1; bin < count; ++bin) {
    const double edge = values[bin * values.size() / count];
    if (edge > std::max<double>(edges.back(), values.front())) edges.push_back(edge);
  }
  edges.push_back(kInfinity);
  return edges;
}

/// Every bin needs test events that weigh something, and of both classes if they are to be ranked.
void check_test_events(const MetricSpec& metric, const Bins& bins, const Dataset& data) {
  const bool binned = metric.over != MetricSpec::Over::all;
  std::vector<std::array<bool, 2>> found(binned ? bins.count() : 1);
  for (const auto event : data.test) {
    const auto bin = binned ? bins.of(event) : 0;
    if (!bin || (!data.event_weights.empty() && data.event_weights[event] == 0)) continue;
    found[*bin][metric.ranks() && data.targets[event] > 0] = true;
  }
  for (std::size_t bin = 0; bin < found.size(); ++bin) {
    if (found[bin][0] && (found[bin][1] || !metric.ranks())) continue;
    throw InputError(
        R"(the metric "{}" needs test events{}{}; raise "test_size"{})", metric.text,
        metric.ranks() ? " of both classes" : "",
        binned ? fmt::format(" in the bin from {:.6g} to {:.6g}", bins.edges[bin], bins.edges[bin + 1]) : "",
        binned ? R"(, or widen "bins")" : "");
  }
}

}  // namespace

std::optional<Loss> loss_of(const MetricSpec& metric) {
  const auto* found = std::ranges::find(kLossNames, metric.loss);
  if (found == kLossNames.end()) return {};
  return static_cast<Loss>(found - kLossNames.begin());
}

void check_metric(const MetricSpec& metric, Loss loss, std::string_view key) {
  const auto own_loss = loss_of(metric);
  if (metric.kind == MetricSpec::Kind::loss && !own_loss) {
    std::vector<std::string> names{"sigma_eff", "iqr", "bias", "auc", "rejection(0.9)"};
    names.insert(names.end(), kLossNames.begin(), kLossNames.end());
    throw SettingError(key, R"("{}" has "{}"; it must be one of {}, alone or in mean_of_bins() or worst_bin(){})", key,
                       metric.text, fmt::join(names, ", "), did_you_mean(metric.loss, names));
  }
  const bool of_classes = metric.ranks() || (own_loss && classifies(*own_loss));
  if (of_classes == classifies(loss)) return;
  throw SettingError(key, R"(the metric "{}" judges {}, and "loss" is "{}"; {})", metric.text,
                     of_classes ? "a classifier" : "a regression", name_of(loss),
                     of_classes ? R"(set loss = "logistic")" : R"(use "auc" or "rejection")");
}

MetricPlan plan_metrics(const DataSpec& spec, const Dataset& data, std::span<const float> bin_values) {
  MetricPlan plan{.raced = spec.metric, .logged = spec.extra_metrics};
  plan.target_bins = {.values = data.targets, .stride = static_cast<std::size_t>(data.layout.targets)};
  plan.bins = spec.bin_by ? Bins{.values = bin_values} : plan.target_bins;
  // An edge means what the file would hold for it, so that an event of 0.7 is in the bin that begins at 0.7.
  for (const double edge : spec.bin_edges) plan.bins.edges.push_back(static_cast<float>(edge));
  if (spec.bin_edges.empty()) plan.bins.edges = equal_edges(plan.bins, data.pool, spec.bin_count);
  plan.target_bins.edges = spec.bin_by ? equal_edges(plan.target_bins, data.pool, kProfileBins) : plan.bins.edges;
  for (const auto& metric : all_metrics(spec)) check_test_events(metric, plan.bins, data);
  return plan;
}

std::vector<std::uint32_t> spread_sample(std::span<const std::uint32_t> events, std::size_t most) {
  std::vector<std::uint32_t> sample(std::min(most, events.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = events[i * events.size() / sample.size()];
  return sample;
}

}  // namespace qrace::data
