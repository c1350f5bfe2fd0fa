#include "common/base/duration.hpp"
#include "common/base/text.hpp"
#include "scheduler/report/time_left.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace::wording {

MaybeStatement remaining(const Facts& facts) {
  if (is_final(facts.summary.status)) return {};
  auto text = fmt::format("{} of {} still in the race", with_commas(facts.summary.survivors),
                          counted(facts.log.study.candidates.size(), "candidate"));
  if (const auto left = estimate_time_left(facts.log); left && left->runs > 0) {
    text += fmt::format("; {} {} and {} to go, at {} at a time", left->ends ? "roughly" : "over",
                        counted(left->runs, "training"), format_duration(left->seconds), with_commas(left->slots));
  }
  return Statement{"remaining", text};
}

MaybeStatement how_to_go_on(const Facts& facts) {
  const auto status = facts.summary.status;
  if (status != Status::budget && status != Status::interrupted) return {};
  return Statement{"to go on", fmt::format("repeat the `qrace run` command{}; every finished training is kept",
                                           status == Status::budget ? " with a larger --max-runs, or none" : "")};
}

}  // namespace qrace::wording
