#pragma once

#include <string>
#include <string_view>

#include "common/base/settings.hpp"

namespace qrace::study {

/// What a model's predictions are judged by. docs/metrics.md defines each.
struct MetricSpec {
  enum class Kind { loss, sigma_eff, iqr, bias, auc, rejection };
  /// Over which events it is taken.
  enum class Over { all, mean_of_bins, worst_bin };

  std::string text;  ///< As the study wrote it; the log names it so.
  Kind kind = Kind::loss;
  std::string loss;         ///< Of Kind::loss: its name, which only the worker layer can check.
  bool relative = false;    ///< Whether residuals are divided by their targets.
  double efficiency = 0.9;  ///< Of `rejection`: the share of the signal that passes.
  Over over = Over::all;

  bool ranks() const { return kind == Kind::auc || kind == Kind::rejection; }
  bool operator==(const MetricSpec&) const = default;
};

/// Reads "rmse", "sigma_eff", "worst_bin(relative_bias)" or "rejection(0.9)". A statistic of residuals that says
/// neither "relative_" nor "absolute_" is relative if `loss` is. Throws a SettingError for `key`.
MetricSpec parse_metric(const std::string& text, std::string_view loss, std::string_view key = "metric");

/// The metric that a race judges, from a [data] table as it was written or resolved.
MetricSpec raced_metric(const Json& data);

/// "relative sigma_eff in the worst bin", "AUC"
std::string describe_metric(const MetricSpec& metric);

/// A study's [guarantee] table, with the `direction` and `ideal` that its [data] table implies. Throws a SettingError
/// if the two disagree.
Json with_metric_direction(Json guarantee, const Json& data);

}  // namespace qrace::study
