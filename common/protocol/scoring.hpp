#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

namespace qrace::protocol {

/// What a run is scored for. It changes nothing of how the run trains.
enum class Purpose : std::uint8_t {
  race,     ///< On the test set.
  profile,  ///< The same, and its outcome has a profile too.
  pilot,    ///< On the test set, to choose the terms of a confirmation.
  confirm,  ///< On the hold-out, with a bound on its metric for new events.
};

/// How qrace scores a run's predictions. A family hands it to `metrics::score` unread.
struct Scoring {
  Purpose purpose = Purpose::race;
  double risk = 0;            ///< Of `confirm`: the chance that this run's bound may be false.
  std::vector<double> terms;  ///< Of `confirm`: the pilot's Scores::confirmation.

  static auto fields(auto& self) { return std::tie(self.purpose, self.risk, self.terms); }
};

/// What scoring gives besides the metrics.
struct Scores {
  std::vector<float> profile;        ///< Response and resolution by bins of the target, or a ROC curve.
  std::vector<double> confirmation;  ///< The terms that a `pilot` chose, or the one bound of a `confirm` run.

  static auto fields(auto& self) { return std::tie(self.profile, self.confirmation); }
};

}  // namespace qrace::protocol
