#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "common/study/race_config.hpp"
#include "scheduler/race/lineup.hpp"
#include "scheduler/race/run_loss.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// The race as a pure state machine: losses in, requests and verdicts out.
///
/// Given the losses, its outcome depends neither on the order in which they are recorded nor on which runs were
/// handed out. To resume a race, record the known losses in a new one.
class Race {
 public:
  /// `max_runs` limits the counted runs. Throws InputError if the terms need a budget and there is none.
  /// The candidates that are `set_aside` get no runs, and the certificate is about the others.
  Race(const study::RaceConfig& config, const Lineup& lineup, std::optional<std::uint64_t> max_runs,
       std::span<const std::uint32_t> set_aside = {});
  /// The same, with the `new_lineup` of so many candidates.
  Race(const study::RaceConfig& config, std::uint32_t candidates, std::optional<std::uint64_t> max_runs,
       std::span<const std::uint32_t> set_aside = {});
  ~Race();

  /// Hands out a run that the current round needs, and that is neither recorded nor handed out already.
  std::optional<RunId> next_request();

  /// Hands out a run that a later round is likely to need, for a worker that would idle otherwise.
  std::optional<RunId> next_look_ahead();

  /// Takes back a run that was handed out and will not be recorded, so that it can be handed out again.
  void release(RunId run);

  /// Takes the loss of any run, handed out or not; NaN and −∞ mean +∞. It is counted when the race asks for it, which
  /// may be now, later or never. Returns false, and changes nothing, if the run is recorded already.
  bool record(RunId run, RunLoss loss);

  /// How many proposals the race waits for, between two rounds. It asks for no run until it has them, so a choice made
  /// from its standing now does not depend on timing.
  std::uint32_t wanted_proposals() const;

  /// Adds that many candidates at the end.
  void add_proposals();

  /// Whether the current round still asks for a run that is not counted yet.
  bool needs(RunId run) const;

  /// False once the run can never be counted, so that training it may be cancelled.
  bool may_count(RunId run) const;

  bool finished() const;

  /// Cheap enough to call ten times a second.
  Summary summary() const;
  Standing standing() const;
  /// The counted losses of each candidate that has been admitted. They last until the next `record`.
  std::vector<std::span<const double>> losses() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace qrace
