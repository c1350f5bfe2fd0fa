#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

namespace qrace {

/// What the workers said of a study's events as the race began.
struct DataSummary {
  /// The best of a few plain formulas, fitted to training events.
  struct Baseline {
    std::string name;            ///< "the scaled sum of the cells"
    double loss = kInfinity;     ///< Its raced metric on the test set, as `oriented` makes it.
    std::vector<float> profile;  ///< As a run's.
  };

  std::size_t test_events = 0;
  std::size_t holdout_events = 0;
  std::size_t independent_events = 0;  ///< Those of the hold-out that a bound on new events can use.
  std::optional<double> max_weight;    ///< If the events have weights.

  /// A classifier's profile is the background's efficiency at each signal efficiency in `x`. A regression's is the mean
  /// residual in each bin of the first target, and then the residuals' sigma_eff in each; `x` is the bin's mean target.
  /// NaN stands where events are lacking.
  bool is_roc = false;
  bool is_relative = false;  ///< Whether those residuals are divided by the target.
  std::vector<double> x;
  std::optional<Baseline> baseline;
};

/// Nothing without [data], and in a log that an earlier release finished.
std::optional<DataSummary> data_summary(const Log& log);

/// Records PoolInfo::data_summary, unless it is empty or the log has one.
void add_data_summary(Log& log, const std::string& summary);

/// Gives a study the split of the race in `log_file`, if there is one: the hold-out that it began with, unless the
/// study sets another, and its way with repeated events. A log that cannot be read is left for others to refuse.
void adopt_logged_split(study::Study& study, const std::filesystem::path& log_file);

}  // namespace qrace
