#include "scheduler/coordinator/coordinator.hpp"

#include "scheduler/coordinator/proposals.hpp"

namespace qrace {
namespace {

constexpr double kChoreSeconds = 0.1;

}  // namespace

Coordinator::Coordinator(const study::Study& study, Race& race, WorkerPool& pool, LogWriter& writer,
                         const Stopwatch& watch)
    : study_(study),
      race_(race),
      pool_(pool),
      writer_(writer),
      watch_(watch),
      dispatcher_(study, race, writer.log().starts.back().slots),
      triage_(writer.log()) {
  for (const auto& run : writer.log().runs) logged_.insert(run.run);
}

std::optional<ErrorInfo> Coordinator::run(double time_limit, const std::function<void(const Summary&)>& show) {
  // Each step is tried whatever became of those before it, and the first error is the one to report.
  std::optional<ErrorInfo> error;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!error) error = current_error();
    }
  };
  attempt([&] { race_until(time_limit, show); });
  attempt([&] { take(pool_.halt()); });
  attempt([&] {
    auto standing = race_.standing();
    if (!race_.finished()) standing.summary.status = Status::interrupted;
    writer_.close(watch_.seconds(), std::move(standing));
    if (race_.finished()) error.reset();
  });
  return error;
}

void Coordinator::race_until(double time_limit, const std::function<void(const Summary&)>& show) {
  Backoff backoff;
  Every chores(kChoreSeconds);
  for (assign(); !race_.finished();) {
    if (pool_.error()) throw_error(*pool_.error());
    const double now = watch_.seconds();
    if (now > time_limit) throw MachineError("stopped at the time limit");
    if (chores.due(now)) {
      pool_.cancel_if([&](RunId run) { return !race_.may_count(run) && !triage_.is_witness(run); });
      assign();
      writer_.tend(now, race_);
      show(race_.summary());
    }
    if (auto results = pool_.collect(); results.empty()) {
      backoff.sleep();
    } else {
      take(std::move(results));
      assign();
      backoff.reset();
    }
  }
}

void Coordinator::take(PoolResults results) {
  for (const auto run : results.lost) race_.release(run);
  const double now = watch_.seconds();
  std::vector<Entry> entries;
  for (const auto& [rank, result] : triage_.admit(std::move(results.finished), now)) {
    if (!logged_.insert(result.run)) continue;
    const auto seed =
        study::training_seed(study_.seed, study_.candidates.at(result.run.candidate), result.run.instance);
    entries.push_back(make_entry(result, seed, rank, now));
  }
  writer_.append(entries);
  for (const auto& entry : entries) race_.record(entry.run.run, entry.run.loss);
}

void Coordinator::assign() {
  supply_proposals(race_, writer_);
  pool_.assign([&](std::size_t most) { return dispatcher_.needed(most); },
               [&](std::size_t most) { return dispatcher_.look_ahead(most); });
  for (const auto run : triage_.pursue(pool_)) race_.release(run);
}

}  // namespace qrace
