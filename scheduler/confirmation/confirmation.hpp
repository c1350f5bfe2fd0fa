#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/log/log.hpp"

// The winner's confirmation on the hold-out, as a log holds it. docs/theory-new-events.md has the proof.
namespace qrace {

inline constexpr std::string_view kConfirmationRecord = "confirmation";
inline constexpr std::string_view kConfirmationRunsRecord = "confirmation_runs";
inline constexpr std::string_view kNewEventsRecord = "new_events";

/// A confirmation's trainings are the winner's instances from this one on, which no race reaches.
inline constexpr std::uint32_t kFirstConfirmationInstance = 1U << 30;

/// All of this is fixed, and on disk, before any model sees the hold-out.
struct ConfirmationPlan {
  std::uint32_t candidate = 0;
  std::uint32_t trainings = 0;  ///< k
  std::uint32_t rank = 0;       ///< j: the result is the j-th worst of the trainings' bounds.
  double risk = 0;              ///< η: the chance that one training's bound may be false.
  std::vector<double> terms;    ///< See protocol::Scoring. The first, if there is one, is the cap.
};

/// Spends half of the guarantee's risk on the rank, and half on the bounds.
ConfirmationPlan plan_confirmation(const study::Guarantee& guarantee, std::uint32_t candidate, std::uint32_t trainings);

/// How many trainings a confirmation gets by default: fewer after a small race, and more if the winner fails so often
/// that they would be likely to prove nothing.
std::uint32_t usual_trainings(const study::Guarantee& guarantee, std::uint64_t race_runs, double failure_share);

/// One training on the hold-out. Both numbers are losses, as `oriented` makes them, and +∞ if it failed.
struct ConfirmationRun {
  double estimate = kInfinity;
  double bound = kInfinity;
  double seconds = 0;
};
using ConfirmationRuns = std::map<std::uint32_t, ConfirmationRun>;  ///< By their number, from 0.

struct Confirmation {
  ConfirmationPlan plan;
  ConfirmationRuns runs;
  bool is_first = true;  ///< Else the hold-out was used before the race chose this candidate, and nothing is proven.

  bool is_complete() const { return runs.size() >= plan.trainings; }
};

Record plan_record(const ConfirmationPlan& plan);
Record runs_record(const study::Guarantee& guarantee, std::uint32_t candidate, const ConfirmationRuns& runs);

/// The candidate's confirmation, as far as it has come.
std::optional<Confirmation> find_confirmation(const Log& log, std::uint32_t candidate);

/// What a complete confirmation found. The first two are losses.
struct NewEvents {
  double bound = kInfinity;
  double estimate = kInfinity;  ///< The trainings' quantile on the hold-out, without the cap.
  std::size_t failed = 0;
};
NewEvents judge_confirmation(const study::Guarantee& guarantee, const Confirmation& confirmation);

/// The `new_events` of a race's JSON, and the body of its record, for a complete confirmation.
Json new_events_json(const Log& log, const Confirmation& confirmation);

/// The same for the winner of a finished race; null if it has none.
Json new_events_json(const Log& log);

/// Whether qrace scores the candidate's predictions, as it does unless a command reports its own loss.
bool is_scored(const Log& log, std::uint32_t candidate);

/// Why a race's winner is not to be confirmed.
enum class Obstacle { none, unfinished, no_data, own_loss, not_asked, old_log, small_holdout };
Obstacle confirmation_obstacle(const Log& log, const Summary& summary);

/// Whether the race has a winner to confirm, and its log lacks the result.
bool confirmation_is_due(const Log& log, const Summary& summary);

/// What `verify` finds wrong with a log's confirmations.
std::vector<std::string> check_confirmations(const Log& log);

}  // namespace qrace
