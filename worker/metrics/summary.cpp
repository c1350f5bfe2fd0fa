#include "worker/metrics/summary.hpp"

#include <algorithm>

#include "worker/metrics/baseline.hpp"
#include "worker/metrics/profile.hpp"
#include "worker/metrics/score.hpp"

namespace qrace::metrics {

Json summarise_data(const data::LoadedData& loaded, const data::DataSpec& spec) {
  const data::Dataset& dataset = loaded.dataset;
  Json summary{{"test_events", dataset.test.size()},
               {"holdout_events", dataset.holdout.size()},
               {"independent_events", std::ranges::count(dataset.metrics->independent, 1)},
               {"max_weight", spec.weight ? Json(loaded.max_weight) : Json()},
               {"profiles", describe_profiles(dataset)},
               {"baseline", Json()}};
  if (const auto baseline = fit_baseline(dataset, spec)) {
    const auto outcome = score(dataset, {.purpose = protocol::Purpose::profile}, baseline->predictions);
    if (outcome.ending != protocol::Ending::trained) return summary;
    summary["baseline"] = {{"name", baseline->name}, {"value", outcome.loss}, {"profile", outcome.scores.profile}};
  }
  return summary;
}

}  // namespace qrace::metrics
