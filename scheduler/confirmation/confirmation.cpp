#include "scheduler/confirmation/confirmation.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/binomial.hpp"
#include "common/study/sizes.hpp"
#include "scheduler/confirmation/data_summary.hpp"

namespace qrace {
namespace {

/// At the quantile 0.9. A higher one needs more in proportion.
constexpr std::uint64_t kFewestUsualTrainings = 100;
constexpr std::uint64_t kMostUsualTrainings = 400;
/// The trainings are doubled, at most so often, while failures have more than this chance to leave no bound.
constexpr int kMostDoublings = 3;
constexpr double kChanceOfNoBound = 0.05;

bool is_of(const Record& record, std::uint32_t candidate) { return record.body.at("candidate") == candidate; }

double loss_in(const study::Guarantee& guarantee, const Json& value) {
  return value.is_number() && std::isfinite(value.get<double>()) ? study::oriented(guarantee, value.get<double>())
                                                                 : kInfinity;
}

Json value_of(const study::Guarantee& guarantee, double loss) {
  return std::isfinite(loss) ? Json(study::oriented(guarantee, loss)) : Json();
}

}  // namespace

ConfirmationPlan plan_confirmation(const study::Guarantee& guarantee, std::uint32_t candidate,
                                   std::uint32_t trainings) {
  const double half = (1 - guarantee.confidence) / 2;
  const auto rank = static_cast<std::uint32_t>(sure_successes(trainings, 1 - guarantee.quantile, half));
  return {.candidate = candidate, .trainings = trainings, .rank = rank, .risk = half / std::max(rank, 1U)};
}

std::uint32_t usual_trainings(const study::Guarantee& guarantee, std::uint64_t race_runs, double failure_share) {
  const double scale = std::max(1.0, std::round(0.1 / (1 - guarantee.quantile)));
  auto trainings = static_cast<std::uint32_t>(
      std::clamp(static_cast<double>(race_runs), scale * kFewestUsualTrainings, scale * kMostUsualTrainings));
  const auto rank = [&] { return plan_confirmation(guarantee, 0, trainings).rank; };
  while (rank() == 0) trainings *= 2;
  for (int doubled = 0; doubled < kMostDoublings && failure_share > 0; ++doubled, trainings *= 2) {
    if (trainings - sure_successes(trainings, 1 - failure_share, kChanceOfNoBound) < rank()) break;
  }
  return trainings;
}

Record plan_record(const ConfirmationPlan& plan) {
  return {.kind = std::string(kConfirmationRecord),
          .body = {{"candidate", plan.candidate},
                   {"trainings", plan.trainings},
                   {"rank", plan.rank},
                   {"risk", plan.risk},
                   {"terms", plan.terms}}};
}

Record runs_record(const study::Guarantee& guarantee, std::uint32_t candidate, const ConfirmationRuns& runs) {
  Json body{{"candidate", candidate}};
  for (const auto& [number, run] : runs) {
    body["number"].push_back(number);
    body["estimate"].push_back(value_of(guarantee, run.estimate));
    body["bound"].push_back(value_of(guarantee, run.bound));
    body["seconds"].push_back(run.seconds);
  }
  return {.kind = std::string(kConfirmationRunsRecord), .body = std::move(body)};
}

std::optional<Confirmation> find_confirmation(const Log& log, std::uint32_t candidate) {
  const auto plans = records_of(log, kConfirmationRecord);
  const auto found = std::ranges::find_if(plans, [&](const Record* record) { return is_of(*record, candidate); });
  if (found == plans.end()) return {};
  const Json& plan = (*found)->body;
  Confirmation confirmation{
      .plan = {candidate, plan.at("trainings").get<std::uint32_t>(), plan.at("rank").get<std::uint32_t>(),
               plan.at("risk").get<double>(), plan.at("terms").get<std::vector<double>>()},
      .is_first = found == plans.begin()};
  const auto& guarantee = log.study.config.guarantee;
  for (const Record* record : records_of(log, kConfirmationRunsRecord)) {
    const Json& body = record->body;
    for (std::size_t i = 0; is_of(*record, candidate) && i < body.at("number").size(); ++i) {
      const ConfirmationRun run{loss_in(guarantee, body.at("estimate").at(i)),
                                loss_in(guarantee, body.at("bound").at(i)), body.at("seconds").at(i).get<double>()};
      confirmation.runs.try_emplace(body["number"][i].get<std::uint32_t>(), run);
    }
  }
  return confirmation;
}

NewEvents judge_confirmation(const study::Guarantee& guarantee, const Confirmation& confirmation) {
  std::vector<double> bounds;
  std::vector<double> estimates;
  for (const auto& [number, run] : confirmation.runs) {
    // Capping must never make the bound look better than what the hold-out shows.
    bounds.push_back(std::max(run.bound, run.estimate));
    estimates.push_back(run.estimate);
  }
  std::ranges::sort(bounds);
  std::ranges::sort(estimates);
  const auto within = static_cast<std::size_t>(std::ceil(guarantee.quantile * estimates.size() - 1e-9));
  return {.bound = bounds.at(bounds.size() - confirmation.plan.rank),
          .estimate = estimates.at(within - 1),
          .failed = static_cast<std::size_t>(std::ranges::count(estimates, kInfinity))};
}

Json new_events_json(const Log& log, const Confirmation& confirmation) {
  const auto& guarantee = log.study.config.guarantee;
  const auto& plan = confirmation.plan;
  const auto [bound, estimate, failed] = judge_confirmation(guarantee, confirmation);
  const DataSummary data = data_summary(log).value();
  return {{"candidate", log.study.candidates.at(plan.candidate).name},
          {"loss_bound", value_of(guarantee, bound)},
          {"estimate", value_of(guarantee, estimate)},
          {"events", data.independent_events},
          {"trainings", plan.trainings},
          {"failed", failed},
          {"cap", plan.terms.empty() ? Json() : Json(plan.terms[0])},
          {"max_weight", data.max_weight ? Json(*data.max_weight) : Json()},
          {"quantile", guarantee.quantile},
          {"confidence", guarantee.confidence},
          {"proven", confirmation.is_first}};
}

Json new_events_json(const Log& log) {
  const auto& summary = log.standing.summary;
  if (confirmation_obstacle(log, summary) == Obstacle::unfinished) return {};
  const auto confirmation = find_confirmation(log, *summary.winner);
  return confirmation && confirmation->is_complete() ? new_events_json(log, *confirmation) : Json();
}

bool is_scored(const Log& log, std::uint32_t candidate) {
  const Json parameters = Json::parse(log.study.candidates[candidate].parameters);
  return parameters.value("family", Json()) != "command" || parameters.value("predicts", Json()) == true;
}

Obstacle confirmation_obstacle(const Log& log, const Summary& summary) {
  if (!is_final(summary.status) || summary.status == Status::none_qualifies || !summary.winner) {
    return Obstacle::unfinished;
  }
  if (log.study.settings.at("data").is_null()) return Obstacle::no_data;
  if (!is_scored(log, *summary.winner)) return Obstacle::own_loss;
  const auto data = data_summary(log);
  if (!data) return Obstacle::old_log;
  if (data->independent_events < study::kLeastHoldout) return Obstacle::small_holdout;
  const auto asked = study::confirm_runs_of(log.study.settings);
  return asked.value_or(summary.status == Status::certified) > 0 ? Obstacle::none : Obstacle::not_asked;
}

bool confirmation_is_due(const Log& log, const Summary& summary) {
  if (confirmation_obstacle(log, summary) != Obstacle::none) return false;
  const auto& name = log.study.candidates[*summary.winner].name;
  return std::ranges::none_of(records_of(log, kNewEventsRecord),
                              [&](const Record* record) { return record->body.at("candidate") == name; });
}

}  // namespace qrace
