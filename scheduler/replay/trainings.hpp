#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Finds the rows of a table that are no trainings. Each function marks them as dropped, and returns a note for the
// user; nothing if it found none. Where it cannot tell, it throws an InputError that names `file` and the line.
namespace qrace {

/// What a row under the header says besides its losses.
struct Row {
  std::uint32_t line = 0;
  std::uint32_t candidate = 0;
  std::uint64_t training = 0;  ///< A hash of its seed and the like; 0 if those cells are empty.
  double epoch = 0;            ///< NaN if it has none.
  bool is_set_apart = false;   ///< It is below an empty row.
  bool is_dropped = false;
};

/// "Min", "Average", "Grand Total"
bool is_summary_word(std::string_view text);

/// A spreadsheet's totals. A candidate may well be called "max", so a name alone is not enough.
std::string drop_summaries(std::span<Row> rows, std::span<const std::string> names, std::string_view file);

/// Keeps the last epoch of each training, where it has a row for each. `column` heads the epochs.
std::string drop_early_epochs(std::span<Row> rows, std::string_view column, std::string_view file);

}  // namespace qrace
