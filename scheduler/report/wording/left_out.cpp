#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "scheduler/log/failures.hpp"
#include "scheduler/log/file_records.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace::wording {

MaybeStatement left_out(const Facts& facts) {
  const auto crashed = crashed_candidates(facts.log);
  if (crashed.empty()) return {};
  const auto what =
      fmt::format("{} crashed, and the result says nothing of {}: {} was left out because {}",
                  counted(crashed.size(), "candidate"), crashed.size() == 1 ? "it" : "them",
                  facts.log.study.candidates[crashed[0].candidate].name + (crashed.size() == 1 ? "" : ", for one,"),
                  crashed[0].cause);
  return Statement{"left out", what, what + '.'};
}

MaybeCaution failed_then_passed(const Facts& facts) {
  const auto intervals = doubts_of(facts.log).intervals;
  if (intervals.empty()) return {};
  return fmt::format(
      "{} failed at first and passed when repeated, and {} as failed for a winner and as passed for a "
      "rival; in one, {}",
      counted(intervals.size(), "training"), intervals.size() == 1 ? "counts" : "count",
      failures_of(facts.log).failed.at(*intervals.begin()).note);
}

MaybeCaution changed_files(const Facts& facts) {
  const auto accepted = file_facts(facts.log).accepted;
  if (accepted.empty()) return {};
  return fmt::format("{} changed during the race, and the result holds only if that affected no loss, as was declared",
                     fmt::join(accepted, ", "));
}

}  // namespace qrace::wording
