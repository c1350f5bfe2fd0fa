#pragma once

#include <string>
#include <vector>

#include "common/study/study.hpp"
#include "scheduler/race/forecast.hpp"

namespace qrace {

/// The forecast for the study's terms, or for a change to them.
struct PlanRow {
  std::string change;  ///< Empty for the study as it is.
  Forecast runs;
  std::optional<LowerBounds> lower_bounds;
};

/// The study's own terms first, and then tighter ones.
std::vector<PlanRow> plan_rows(const study::Study& study);

Json plan_json(const study::Study& study, const std::vector<PlanRow>& rows);
std::string plan_text(const study::Study& study, const std::vector<PlanRow>& rows);

}  // namespace qrace
