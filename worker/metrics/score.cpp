#include "worker/metrics/score.hpp"

#include <algorithm>
#include <cmath>

#include "worker/metrics/new_events.hpp"
#include "worker/metrics/profile.hpp"
#include "worker/nn/loss.hpp"

namespace qrace::metrics {

using protocol::Purpose;

std::span<const std::uint32_t> scored_events(const data::Dataset& data, const protocol::Scoring& scoring) {
  return scoring.purpose == Purpose::confirm ? data.holdout : data.test;
}

protocol::Outcome score(const data::Dataset& data, const protocol::Scoring& scoring,
                        std::span<const double> predictions) {
  const Predicted predicted{data, scored_events(data, scoring), predictions};
  const data::MetricPlan* plan = data.metrics.get();
  if (!std::ranges::all_of(predictions, [](double value) { return std::isfinite(value); })) {
    return {.ending = protocol::Ending::diverged};
  }
  protocol::Outcome outcome;
  outcome.loss = plan ? measure(plan->raced, predicted) : nn::score(data, predicted.events, predictions);
  if (!std::isfinite(outcome.loss)) return {.ending = protocol::Ending::diverged};
  if (!plan) return outcome;

  for (const auto& metric : plan->logged) outcome.metrics.push_back({metric.text, measure(metric, predicted)});
  if (scoring.purpose == Purpose::profile) outcome.scores.profile = make_profile(predicted);
  if (scoring.purpose == Purpose::pilot) outcome.scores.confirmation = choose_terms(plan->raced, predicted);
  if (scoring.purpose == Purpose::confirm) {
    outcome.scores.confirmation = {population_bound(plan->raced, predicted, scoring.terms, scoring.risk)};
  }
  return outcome;
}

}  // namespace qrace::metrics
