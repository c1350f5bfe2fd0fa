#include "worker/data/spec.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "common/study/sizes.hpp"
#include "worker/data/metric_plan.hpp"

namespace qrace::data {
namespace {

constexpr std::array<std::string_view, 3> kCellScalingNames{"none", "log", "sqrt"};

constexpr std::array<std::string_view, 2> kTargetScalingNames{"none", "log"};
constexpr std::size_t kMostBins = 1000;
constexpr std::size_t kMostExtraMetrics = 100;

std::vector<std::string> texts_or_none(Settings& settings, std::string_view key) {
  if (!settings.has(key) || settings.any(key) == Json::array()) return {};
  return settings.texts(key);
}

template <class Whole>
std::vector<Whole> wholes_or_none(Settings& settings, const std::string& key, Range range) {
  if (!settings.has(key)) return {};
  const Json& given = settings.any(key);
  std::vector<Whole> values;
  for (const auto& item : given.is_array() ? given : Json::array({given})) {
    try {
      values.push_back(Settings({{key, item}}, "[data]").whole(key, range));
    } catch (const SettingError& error) {
      throw SettingError(key, "an item of {}", error.what());
    }
  }
  settings.resolve_as(key, values);
  return values;
}

std::optional<std::size_t> size_or_none(Settings& settings, std::string_view key) {
  if (!settings.has(key)) return {};
  return settings.whole(key, {.least = 1});
}

void read_bins(Settings& settings, DataSpec& spec) {
  if (settings.has("bin_by")) spec.bin_by = settings.text("bin_by");
  if (!settings.has("bins")) return;
  const Json& given = settings.any("bins");
  if (!given.is_array()) {
    spec.bin_count = settings.whole("bins", {.least = 1, .most = kMostBins});
    return;
  }
  const bool are_numbers = std::ranges::all_of(given, [](const Json& edge) { return edge.is_number(); });
  if (are_numbers) spec.bin_edges = given.get<std::vector<double>>();
  const auto& edges = spec.bin_edges;
  const auto is_finite = [](double edge) { return std::isfinite(edge); };
  if (edges.size() < 2 || edges.size() > kMostBins + 1 || !std::ranges::all_of(edges, is_finite) ||
      std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    throw SettingError("bins", R"("bins" is a number of bins, or a list of 2 to {} finite edges in rising order)",
                       kMostBins + 1);
  }
}

void read_metrics(Settings& settings, DataSpec& spec) {
  const auto read = [&](const std::string& text, std::string_view key) {
    auto metric = study::parse_metric(text, name_of(spec.loss), key);
    check_metric(metric, spec.loss, key);
    return metric;
  };
  spec.metric = read(settings.has("metric") ? settings.text("metric") : std::string(name_of(spec.loss)), "metric");
  for (const auto& text : texts_or_none(settings, "extra_metrics")) {
    auto metric = read(text, "extra_metrics");
    if (std::ranges::count(spec.extra_metrics, metric) == 0) spec.extra_metrics.push_back(std::move(metric));
    if (spec.extra_metrics.size() > kMostExtraMetrics) {
      throw SettingError("extra_metrics", R"("extra_metrics" has more than {}; name fewer)", kMostExtraMetrics);
    }
  }
  read_bins(settings, spec);
  const auto is_whole = [](const study::MetricSpec& metric) { return metric.over == study::MetricSpec::Over::all; };
  if (!std::ranges::all_of(all_metrics(spec), is_whole)) {
    if (spec.bin_by || !classifies(spec.loss)) return;
    throw SettingError("metric", R"(a classifier's bins cannot be of its label; name a column in "bin_by")");
  }
  for (const char* key : {"bin_by", "bins"}) {
    if (!settings.has(key)) continue;
    throw SettingError(key,
                       R"x("{}" needs a metric that is taken by bins, such as "worst_bin({})" or "mean_of_bins({})")x",
                       key, spec.metric.text, spec.metric.text);
  }
}

}  // namespace

DataSpec read_data_spec(Settings& settings) {
  DataSpec spec;
  spec.paths = settings.texts("path");
  spec.test_paths = texts_or_none(settings, "test_path");

  spec.inputs = settings.texts("inputs");
  spec.shape = wholes_or_none<std::size_t>(settings, "shape", {.least = 1, .most = 1e9});
  if (spec.shape.size() > 3) {
    throw SettingError("shape", "\"shape\" is that of one event: [cells], [height, width] or [layers, height, width]");
  }
  if (settings.has("layers_last")) spec.layers_last = settings.flag("layers_last");
  if (settings.has("events_last")) spec.events_last = settings.flag("events_last");
  if (settings.has("max_empty_events")) {
    spec.max_empty_events = settings.number("max_empty_events", {.least = 0, .most = 1});
  }
  spec.cell_scaling = settings.choice("cell_scaling", kCellScalingNames, CellScaling::none);
  if (spec.cell_scaling == CellScaling::log) {
    spec.log_offset = settings.number("log_offset", {.least = 1e-30}, 1);
  } else if (settings.has("log_offset")) {
    throw SettingError("log_offset", R"("log_offset" needs cell_scaling = "log")");
  }
  spec.scalars = texts_or_none(settings, "scalars");

  spec.targets = settings.texts("target");
  spec.loss = settings.choice("loss", kLossNames, Loss::rmse);
  spec.log_targets = settings.has("target_scaling") && settings.choice("target_scaling", kTargetScalingNames) == 1;
  if (spec.log_targets && classifies(spec.loss)) {
    throw SettingError("target_scaling",
                       R"("target_scaling" is for a quantity, and "loss" is that of a classifier; remove it)");
  }
  spec.classes = wholes_or_none<std::int64_t>(settings, "classes", {});
  if (!spec.classes.empty() && !classifies(spec.loss)) {
    throw SettingError("classes", R"("classes" needs loss = "cross_entropy" or "logistic")");
  }
  if (std::set(spec.classes.begin(), spec.classes.end()).size() != spec.classes.size()) {
    throw SettingError("classes", R"("classes" has a label twice; list each once)");
  }
  if (settings.has("weight")) spec.weight = settings.text("weight");
  if (settings.has("max_weight")) spec.max_weight = settings.number("max_weight", kPositive);
  if (spec.max_weight && !spec.weight) throw SettingError("max_weight", R"("max_weight" needs a "weight" column)");
  spec.cuts = texts_or_none(settings, "cut");
  read_metrics(settings, spec);

  spec.train_size = size_or_none(settings, "train_size");
  spec.test_size = size_or_none(settings, "test_size");
  if (settings.has("holdout_size")) spec.holdout_size = settings.whole("holdout_size", kNonNegative);
  settings.reject_unknown();
  return spec;
}

DataSpec read_data_spec(const Json& resolved) {
  Json table = resolved;
  const bool guards_leaks = table.erase(study::kSplitVersionKey) > 0;
  Settings settings(std::move(table), "[data]");
  DataSpec spec = read_data_spec(settings);
  spec.guards_leaks = guards_leaks;
  return spec;
}

std::vector<study::MetricSpec> all_metrics(const DataSpec& spec) {
  std::vector metrics{spec.metric};
  metrics.insert(metrics.end(), spec.extra_metrics.begin(), spec.extra_metrics.end());
  return metrics;
}

}  // namespace qrace::data
