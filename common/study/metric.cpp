#include "common/study/metric.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <optional>
#include <utility>

#include "common/base/text.hpp"

namespace qrace::study {
namespace {

using Kind = MetricSpec::Kind;

constexpr std::array<std::pair<std::string_view, Kind>, 3> kOfResiduals{
    {{"sigma_eff", Kind::sigma_eff}, {"iqr", Kind::iqr}, {"bias", Kind::bias}}};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Leaves the argument, if `text` is `function(argument)`.
bool take_call(std::string_view& text, std::string_view function) {
  if (!text.ends_with(')') || !take_prefix(text, fmt::format("{}(", function))) return false;
  text.remove_suffix(1);
  return true;
}

std::optional<double> read_efficiency(std::string_view text) {
  double efficiency = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), efficiency);
  const bool is_share = efficiency > 0 && efficiency < 1;
  if (error != std::errc() || end != text.data() + text.size() || !is_share) return {};
  return efficiency;
}

std::string text_or(const Json& table, const char* key, const std::string& fallback) {
  return table.contains(key) && table[key].is_string() ? table[key].get<std::string>() : fallback;
}

std::string name_alone(const MetricSpec& metric) {
  if (metric.kind == Kind::loss) return metric.loss;
  if (metric.kind == Kind::auc) return "AUC";
  if (metric.kind == Kind::rejection) {
    return fmt::format("background rejection at {} signal efficiency", percent(metric.efficiency));
  }
  const auto name = std::ranges::find(kOfResiduals, metric.kind, [](const auto& pair) { return pair.second; })->first;
  return fmt::format("{} {}", metric.relative ? "relative" : "absolute", name);
}

}  // namespace

MetricSpec parse_metric(const std::string& text, std::string_view loss, std::string_view key) {
  MetricSpec metric{.text = text};
  auto plain = boost::to_lower_copy(text);
  std::erase(plain, ' ');
  std::string_view rest = plain;
  if (take_call(rest, "mean_of_bins")) {
    metric.over = MetricSpec::Over::mean_of_bins;
  } else if (take_call(rest, "worst_bin")) {
    metric.over = MetricSpec::Over::worst_bin;
  }
  if (rest == "auc" || rest == "rejection") {
    metric.kind = rest == "auc" ? Kind::auc : Kind::rejection;
    return metric;
  }
  if (take_call(rest, "rejection")) {
    const auto efficiency = read_efficiency(rest);
    if (!efficiency) {
      throw SettingError(key, R"x("{}" has "{}"; give the signal efficiency as a fraction, such as "rejection(0.9)")x",
                         key, text);
    }
    metric.kind = Kind::rejection;
    metric.efficiency = *efficiency;
    return metric;
  }
  const std::string whole(rest);
  metric.relative = take_prefix(rest, "relative_");
  const bool says_which = metric.relative || take_prefix(rest, "absolute_");
  for (const auto& [name, kind] : kOfResiduals) {
    if (rest != name) continue;
    metric.kind = kind;
    if (!says_which) metric.relative = loss.starts_with("relative_");
    return metric;
  }
  metric.loss = whole;
  return metric;
}

MetricSpec raced_metric(const Json& data) {
  const auto loss = boost::to_lower_copy(text_or(data, "loss", "rmse"));
  return parse_metric(text_or(data, "metric", loss), loss);
}

std::string describe_metric(const MetricSpec& metric) {
  if (metric.over == MetricSpec::Over::all) return name_alone(metric);
  return name_alone(metric) +
         (metric.over == MetricSpec::Over::worst_bin ? " in the worst bin" : " averaged over bins");
}

Json with_metric_direction(Json guarantee, const Json& data) {
  if (!data.contains("metric")) return guarantee;
  const auto metric = raced_metric(data);
  const std::string direction = metric.ranks() ? "maximize" : "minimize";
  if (boost::to_lower_copy(text_or(guarantee, "direction", direction)) != direction) {
    throw SettingError("direction", R"(a {} value of the metric "{}" is better; remove "direction")",
                       metric.ranks() ? "higher" : "lower", metric.text);
  }
  if (metric.ranks() && !guarantee.contains("direction")) guarantee["direction"] = direction;
  if (metric.kind == Kind::auc && !guarantee.contains("ideal")) guarantee["ideal"] = 1;
  return guarantee;
}

}  // namespace qrace::study
