#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "scheduler/replay/csv.hpp"
#include "scheduler/replay/table.hpp"

namespace qrace {

/// The header of a table of losses, and the part that each column plays.
struct Header {
  CsvRows rows;  ///< At the header.
  std::vector<std::size_t> candidate;
  std::vector<std::size_t> loss;
  std::vector<std::size_t> training;  ///< Seeds and the like, which tell a candidate's trainings apart.
  std::optional<std::size_t> state;   ///< Whether the training finished, as Optuna, W&B and MLflow say it.
  std::optional<std::size_t> epoch;
};

/// Finds the row that has the columns of `format`, below any titles. Throws an InputError that lists the columns found.
Header find_header(std::string_view text, std::string_view file, const TableFormat& format);

/// Whether `text` is one of `words`, in any letter case.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words);

}  // namespace qrace
