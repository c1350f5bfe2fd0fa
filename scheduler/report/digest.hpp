#pragma once

#include <vector>

#include "scheduler/log/log.hpp"
#include "scheduler/report/box.hpp"
#include "scheduler/report/columns.hpp"

namespace qrace {

/// A log arranged by candidate, for the plots and the page. The log must outlive it.
struct Digest {
  explicit Digest(const Log& race_log);

  const Log& log;
  std::vector<std::vector<double>> losses;  ///< The counted ones, in instance order.
  std::vector<Box> boxes;
  std::vector<std::uint32_t> ranking;  ///< Of the candidates that have runs.
  ParameterTable columns;
};

}  // namespace qrace
