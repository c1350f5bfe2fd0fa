#include "scheduler/report/costs.hpp"

#include <fmt/ranges.h>

#include "common/text.hpp"

namespace qrace {

std::vector<Cost> other_costs(const Log& log) {
  const Contest usual;
  const std::uint64_t candidates = log.study.candidates.size();
  std::uint64_t halving = candidates * usual.warmup;
  for (auto kept = candidates / 2; kept > 1; kept /= 2) halving += kept;
  std::vector<Cost> costs{{Rule::halving, usual.warmup, halving},
                          {Rule::exhaustive, usual.instances, candidates * usual.instances}};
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
