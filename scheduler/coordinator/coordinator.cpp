#include "scheduler/coordinator/coordinator.hpp"

namespace qrace {
namespace {

constexpr double kChoreSeconds = 0.1;

}  // namespace

Coordinator::Coordinator(const Study& study, Race& race, Crew& crew, LogWriter& writer, const Stopwatch& watch)
    : study_(study),
      race_(race),
      crew_(crew),
      writer_(writer),
      watch_(watch),
      dispatcher_(study, race, writer.log().starts.back().slots),
      probation_(writer.log()) {
  for (const auto& run : writer.log().runs) logged_.insert(run.run);
}

std::optional<Trouble> Coordinator::run(double time_limit, const std::function<void(const Summary&)>& show) {
  // Each step is tried whatever became of those before it, and the first trouble is the one to report.
  std::optional<Trouble> trouble;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!trouble) trouble = current_trouble();
    }
  };
  attempt([&] { race_until(time_limit, show); });
  attempt([&] { take(crew_.halt()); });
  attempt([&] {
    auto standing = race_.standing();
    if (!race_.finished()) standing.summary.status = Status::interrupted;
    writer_.close(watch_.seconds(), std::move(standing));
    if (race_.finished()) trouble.reset();
  });
  return trouble;
}

void Coordinator::race_until(double time_limit, const std::function<void(const Summary&)>& show) {
  Backoff backoff;
  Every chores(kChoreSeconds);
  for (assign(); !race_.finished();) {
    if (crew_.trouble()) throw_trouble(*crew_.trouble());
    const double now = watch_.seconds();
    if (now > time_limit) throw MachineError("stopped at the time limit");
    if (chores.due(now)) {
      crew_.cancel_if([&](RunId run) { return !race_.may_count(run) && !probation_.is_witness(run); });
      assign();
      writer_.tend(now, race_);
      show(race_.summary());
    }
    if (auto harvest = crew_.collect(); harvest.empty()) {
      backoff.sleep();
    } else {
      take(std::move(harvest));
      assign();
      backoff.reset();
    }
  }
}

void Coordinator::take(Harvest harvest) {
  for (const auto run : harvest.lost) race_.release(run);
  const double now = watch_.seconds();
  std::vector<Entry> entries;
  for (const auto& [rank, result] : probation_.admit(std::move(harvest.finished), now)) {
    if (!logged_.insert(result.run)) continue;
    const auto seed = training_seed(study_.seed, study_.candidates.at(result.run.candidate), result.run.instance);
    entries.push_back(make_entry(result, seed, rank, now));
  }
  writer_.append(entries);
  for (const auto& entry : entries) race_.record(entry.run.run, entry.run.loss);
}

void Coordinator::assign() {
  crew_.assign([&](std::size_t most) { return dispatcher_.needed(most); },
               [&](std::size_t most) { return dispatcher_.look_ahead(most); });
  for (const auto run : probation_.pursue(crew_)) race_.release(run);
}

}  // namespace qrace
