#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "worker/data/spec.hpp"

namespace qrace::models {

/// What users get of a model: its targets, or a classifier's probabilities and labels.
struct Predictions {
  std::vector<std::string> names;          ///< Of the columns of `values`.
  std::vector<double> values;              ///< [event][column]
  std::vector<std::int64_t> classes;       ///< A classifier's, one a column.
  std::vector<std::int64_t> labels;        ///< The likeliest class of each event.
  std::vector<std::string> files;          ///< Where the events are from, in order,
  std::vector<std::uint64_t> file_events;  ///< and how many from each.

  std::size_t events() const { return values.size() / names.size(); }
  /// The header of a table.
  std::vector<std::string> columns() const;
  /// Adds those of one more file.
  void append(const std::filesystem::path& file, Predictions more);
};

/// From a model's `outputs`, [event][output], which have these `names`. Throws an InputError if one is not finite.
Predictions interpret(std::vector<double> outputs, std::vector<std::string> names, const data::DataSpec& spec);

/// Throws an InputError if writing `file` would fail, or would replace anything but a table or earlier predictions.
void check_predictions_file(const std::filesystem::path& file);

/// Writes CSV if the name ends in .csv, and otherwise HDF5. Throws MachineError.
void write_predictions(const std::filesystem::path& file, const Predictions& predictions);

}  // namespace qrace::models
