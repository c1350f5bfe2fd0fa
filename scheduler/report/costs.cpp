#include "scheduler/report/costs.hpp"

#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "scheduler/race/forecast.hpp"

namespace qrace {

std::vector<Cost> other_costs(const Log& log) {
  const study::RaceConfig usual;
  const auto runs = [&](study::Rule rule) { return forecast({.rule = rule}, log.study.candidates.size()).likely; };
  std::vector<Cost> costs{{study::Rule::halving, usual.warmup, runs(study::Rule::halving)},
                          {study::Rule::exhaustive, usual.instances, runs(study::Rule::exhaustive)}};
  std::erase_if(costs, [&](const Cost& cost) { return cost.rule == log.study.config.rule; });
  return costs;
}

std::string describe_procedure(const Cost& cost) {
  return cost.rule == study::Rule::halving ? fmt::format("halving after a warm-up of {}", cost.instances)
                                           : fmt::format("{} repeats of every candidate", cost.instances);
}

std::string cost_sentence(const Log& log) {
  std::vector<std::string> phrases;
  for (const auto& cost : other_costs(log)) {
    phrases.push_back(fmt::format("{} for {}", with_commas(cost.runs), describe_procedure(cost)));
  }
  return fmt::format("{}{}. On the same candidates, methods that prove nothing would take {}",
                     counted(log.standing.summary.runs, "training"),
                     is_final(log.standing.summary.status) ? "" : " so far", fmt::join(phrases, " and "));
}

}  // namespace qrace
