#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qrace {

/// Candidates whose loss is a uniform draw from their own rows, so that the truth about them is known.
struct Table {
  std::vector<std::string> names;
  std::vector<std::vector<double>> losses;  ///< None is empty, and a failed run is +∞.
  std::vector<std::string> notes;           ///< What the file has that is not here, or is not here as it was written.
};

/// What an empty loss, or R's NA, stands for.
enum class EmptyLoss { refuse, failed, skip };

/// Where a CSV file has its trainings. A name is matched in any letter case, and a `*` in it stands for any text.
struct TableFormat {
  std::vector<std::string> candidate_columns{"candidate"};
  std::vector<std::string> loss_columns{"loss"};  ///< Several for a table with a column for each seed.
  EmptyLoss empty_loss = EmptyLoss::refuse;
};

/// Reads the trainings of a CSV file. Throws an InputError that names `file` and the line.
Table parse_table(std::string_view text, std::string_view file, const TableFormat& format = {});

}  // namespace qrace
