#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "scheduler/confirmation/confirmation.hpp"

namespace qrace {
namespace {

using Findings = std::vector<std::string>;

void check_plan(const Log& log, const Confirmation& confirmation, Findings& findings) {
  const ConfirmationPlan& plan = confirmation.plan;
  const auto& name = log.study.candidates.at(plan.candidate).name;
  const auto due = plan_confirmation(log.study.config.guarantee, plan.candidate, plan.trainings);
  if (due.rank == 0 || plan.rank != due.rank || plan.risk != due.risk) {
    findings.push_back(
        fmt::format("the confirmation of {} has the rank {} and the risk {}, and its trainings give {} and {}", name,
                    plan.rank, plan.risk, due.rank, due.risk));
  }
  if (!confirmation.runs.empty() && confirmation.runs.rbegin()->first >= plan.trainings) {
    findings.push_back(fmt::format("the confirmation of {} has a training that its plan does not", name));
  }
}

/// A plan comes once, and before its trainings; each of those comes once.
void check_order(const Log& log, Findings& findings) {
  std::set<std::uint32_t> planned;
  std::set<RunId> trained;
  bool is_sound = true;
  for (const Record& record : log.records) {
    if (record.kind != kConfirmationRecord && record.kind != kConfirmationRunsRecord) continue;
    const auto candidate = record.body.at("candidate").get<std::uint32_t>();
    is_sound &= record.kind == kConfirmationRecord ? planned.insert(candidate).second : planned.contains(candidate);
    for (const Json& number : record.body.value("number", Json::array())) {
      is_sound &= trained.insert({candidate, number.get<std::uint32_t>()}).second;
    }
  }
  if (!is_sound) findings.emplace_back("a confirmation was planned twice or too late, or repeats one of its trainings");
}

}  // namespace

std::vector<std::string> check_confirmations(const Log& log) {
  Findings findings;
  try {
    check_order(log, findings);
    std::vector<Json> results;
    for (const Record* record : records_of(log, kConfirmationRecord)) {
      const auto confirmation = find_confirmation(log, record->body.at("candidate").get<std::uint32_t>()).value();
      check_plan(log, confirmation, findings);
      if (findings.empty() && confirmation.is_complete()) results.push_back(new_events_json(log, confirmation));
    }
    for (const Record* record : records_of(log, kNewEventsRecord)) {
      if (!findings.empty() || std::ranges::count(results, record->body) > 0) continue;
      findings.push_back(fmt::format("the bound for new events is logged as {}, which its confirmation does not give",
                                     record->body.value("loss_bound", Json()).dump()));
    }
  } catch (const std::exception& error) {
    findings.push_back(fmt::format("a confirmation's records are damaged: {}", error.what()));
  }
  return findings;
}

}  // namespace qrace
