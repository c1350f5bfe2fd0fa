#include "scheduler/report/digest.hpp"

#include <algorithm>

#include "scheduler/race/verdict.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace {

Digest::Digest(const Log& race_log)
    : log(race_log), losses(counted_losses(log)), ranking(rank_candidates(log)), columns(tabulate(log.study)) {
  boxes.reserve(losses.size());
  for (auto& series : losses) {
    std::ranges::transform(series, series.begin(), as_loss);
    boxes.push_back(summarise(series));
  }
}

}  // namespace qrace
