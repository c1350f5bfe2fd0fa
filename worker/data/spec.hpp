#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/settings.hpp"
#include "common/study/metric.hpp"
#include "worker/data/dataset.hpp"

namespace qrace::data {

/// What is done to each cell as it is loaded. Both keep the sign, as noise can make a cell negative.
enum class CellScaling { none, log, sqrt };

/// The [data] table. Columns are texts such as "energy", "position[0]" or "norm(momentum)": see column.hpp.
struct DataSpec {
  std::vector<std::string> paths;  ///< Files or globs, as they were written.
  std::vector<std::string> test_paths;

  std::vector<std::string> inputs;
  std::vector<std::size_t> shape;  ///< Of one event; empty to take it from the files.
  bool layers_last = false;
  bool events_last = false;
  std::optional<double> max_empty_events;  ///< A share of each file's events; see empty.hpp.
  CellScaling cell_scaling = CellScaling::none;
  double log_offset = 1;
  std::vector<std::string> scalars;

  std::vector<std::string> targets;
  Loss loss = Loss::rmse;
  bool log_targets = false;           ///< target_scaling = "log"
  std::vector<std::int64_t> classes;  ///< The label of each class; empty to take those that occur.
  std::optional<std::string> weight;
  std::vector<std::string> cuts;  ///< Conditions on columns, all of which an event must meet.
  std::optional<double> max_weight;

  study::MetricSpec metric;  ///< What the race judges.
  std::vector<study::MetricSpec> extra_metrics;
  std::optional<std::string> bin_by;  ///< The column that metrics are binned by, if not the first target.
  std::vector<double> bin_edges;      ///< Empty for `bin_count` bins with as many events each.
  std::size_t bin_count = 8;

  std::optional<std::size_t> train_size;
  std::optional<std::size_t> test_size;
  std::optional<std::size_t> holdout_size;
  bool guards_leaks = true;  ///< False only for the races of format 1, whose splits must stay as they were.

  bool operator==(const DataSpec&) const = default;
};

/// Opens no file. Reading `settings.resolved()` gives the same spec. Throws SettingError, for unknown keys too.
DataSpec read_data_spec(Settings& settings);

/// From the resolved form: `Study::settings["data"]`.
DataSpec read_data_spec(const Json& resolved);

/// The raced metric, and then the extra ones.
std::vector<study::MetricSpec> all_metrics(const DataSpec& spec);

inline bool classifies(Loss loss) { return loss == Loss::logistic || loss == Loss::cross_entropy; }

}  // namespace qrace::data
