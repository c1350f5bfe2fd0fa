#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qrace {

/// Candidates whose loss is a uniform draw from their own rows, so that the truth about them is known.
struct Table {
  std::vector<std::string> names;
  std::vector<std::vector<double>> losses;  ///< None is empty, and a failed run is +∞.
};

/// Reads CSV with `candidate` and `loss` columns. Throws an InputError that names `file` and the line.
Table parse_table(std::string_view text, std::string_view file);

}  // namespace qrace
