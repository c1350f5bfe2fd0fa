#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/settings.hpp"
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
  CellScaling cell_scaling = CellScaling::none;
  double log_offset = 1;
  std::vector<std::string> scalars;

  std::vector<std::string> targets;
  Loss loss = Loss::rmse;
  std::vector<std::int64_t> classes;  ///< The label of each class; empty to take those that occur.
  std::optional<std::string> weight;
  std::vector<std::string> cuts;  ///< Conditions on columns, all of which an event must meet.

  std::optional<std::size_t> train_size;
  std::optional<std::size_t> test_size;
  std::size_t holdout_size = 0;

  bool operator==(const DataSpec&) const = default;
};

/// Opens no file. Reading `settings.resolved()` gives the same spec. Throws SettingError, for unknown keys too.
DataSpec read_data_spec(Settings& settings);

/// From the resolved form: `Study::settings["data"]`.
DataSpec read_data_spec(const Json& resolved);

inline bool classifies(Loss loss) { return loss == Loss::logistic || loss == Loss::cross_entropy; }

}  // namespace qrace::data
