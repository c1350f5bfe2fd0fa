#include "scheduler/report/costs.hpp"

#include <fmt/ranges.h>

#include "common/text.hpp"
#include "scheduler/race/forecast.hpp"

namespace qrace {

std::vector<Cost> other_costs(const Log& log) {
  const Contest usual;
  const auto runs = [&](Rule rule) { return forecast({.rule = rule}, log.study.candidates.size()).likely; };
  std::vector<Cost> costs{{Rule::halving, usual.warmup, runs(Rule::halving)},
                          {Rule::exhaustive, usual.instances, runs(Rule::exhaustive)}};
  std::erase_if(costs, [&](const Cost& cost) { return cost.rule == log.study.contest.rule; });
  return costs;
}

std::string describe_procedure(const Cost& cost) {
  return cost.rule == Rule::halving ? fmt::format("halving after a warm-up of {}", cost.instances)
                                    : fmt::format("{} repeats of every candidate", cost.instances);
}

std::string cost_sentence(const Log& log) {
  std::vector<std::string> phrases;
  for (const auto& cost : other_costs(log)) {
    phrases.push_back(fmt::format("{} for {}", with_commas(cost.runs), describe_procedure(cost)));
  }
  return fmt::format("{}{}, against {}.", counted(log.standing.summary.runs, "training"),
                     is_final(log.standing.summary.status) ? "" : " so far", fmt::join(phrases, " and "));
}

}  // namespace qrace
