#include "scheduler/coordinator/failure_triage.hpp"

#include <algorithm>

#include "scheduler/coordinator/backlog.hpp"

namespace qrace {
namespace {

constexpr std::uint32_t kProbes = 16;
/// A worker with other work gets no witness until it has this many failures in a row.
constexpr std::size_t kSuspiciousFailures = 4;
/// More than one, since a trainer may crash now and then whatever its seed.
constexpr int kMostKnownRunsFailed = 3;

}  // namespace

FailureTriage::FailureTriage(const Log& log) : study_(log.study) {
  for (const auto& run : log.runs) {
    if (run.ending != protocol::Ending::failed) learn(run.run, run.seconds);
  }
  // A regular stride could keep one of the grid's axes at one value.
  const std::uint32_t candidates = study_.candidates.size();
  Random random(candidates);
  for (std::uint32_t i = 0; open_probes_.size() < kProbes; ++i) {
    open_probes_.insert(candidates <= kProbes ? RunId{i % candidates, i / candidates}
                                              : RunId{static_cast<std::uint32_t>(random.below(candidates)), 0});
  }
}

std::vector<Finished> FailureTriage::admit(std::vector<Finished> finished, double now) {
  std::vector<Finished> admitted;
  for (auto& item : finished) {
    const auto& result = item.result;
    if (result.outcome.ending == protocol::Ending::failed) {
      hold(std::move(item), now);
      continue;
    }
    learn(result.run, result.seconds);
    if (const auto found = suspects_.find(item.rank); found != suspects_.end()) {
      auto& held = found->second.held;
      // A run that began before the failure may have begun before the trainer broke.
      const auto later = std::ranges::upper_bound(held, now - result.seconds, {}, &Held::arrived);
      std::ranges::transform(held.begin(), later, std::back_inserter(admitted),
                             [](Held& cleared) { return std::move(cleared.failure); });
      held.erase(held.begin(), later);
      found->second.known_runs_failed = 0;
      if (held.empty()) suspects_.erase(found);
    }
    admitted.push_back(std::move(item));
  }
  return admitted;
}

void FailureTriage::hold(Finished failure, double now) {
  const auto& [run, outcome, seconds] = failure.result;
  if (!std::exchange(warned_, true)) {
    fmt::print(stderr, "qrace: instance {} of {} failed; later failures are not shown. It said:\n{}\n\n", run.instance,
               study_.candidates.at(run.candidate).name, outcome.note);
  }
  auto& suspect = suspects_[failure.rank];
  suspect.last_note = outcome.note;
  open_probes_.erase(run);
  if (run == suspect.witness && suspect.witness_is_known) {
    ++suspect.known_runs_failed;
  } else {
    suspect.held.push_back({std::move(failure), now});
  }
}

void FailureTriage::learn(RunId run, float seconds) {
  if (known_ && seconds >= known_seconds_) return;
  known_ = run;
  known_seconds_ = seconds;
}

std::vector<RunId> FailureTriage::pursue(WorkerPool& pool) {
  std::vector<RunId> dropped;
  for (auto entry = suspects_.begin(); entry != suspects_.end();) {
    auto& [rank, suspect] = *entry;
    if (!known_ && open_probes_.empty()) {
      throw InputError("{}: every run tried so far has failed, so the trainer itself seems broken. The last said:\n{}",
                       study_.file.string(), suspect.last_note);
    }
    if (suspect.known_runs_failed >= kMostKnownRunsFailed) {
      fmt::print(stderr, "qrace: on rank {}, a run that has worked before now says:\n{}\n\n", rank, suspect.last_note);
      pool.retire(rank, "has a broken trainer, whose failures are not scored");
    }
    if (!pool.is_working(rank)) {
      for (const auto& held : suspect.held) dropped.push_back(held.failure.result.run);
      entry = suspects_.erase(entry);
      continue;
    }
    if (suspect.witness && !pool.is_training(rank, *suspect.witness)) suspect.witness.reset();
    if (!suspect.witness && (suspect.held.size() >= kSuspiciousFailures || pool.has_idle_trainer(rank))) {
      suspect.witness = choose_witness();
      suspect.witness_is_known = known_.has_value();
      if (suspect.witness) pool.give(rank, make_job(study_, *suspect.witness));
    }
    ++entry;
  }
  return dropped;
}

std::optional<RunId> FailureTriage::choose_witness() const {
  if (known_) return known_;
  const auto probe = std::ranges::find_if(open_probes_, [&](RunId run) { return !is_witness(run); });
  return probe == open_probes_.end() ? std::nullopt : std::optional(*probe);
}

bool FailureTriage::is_witness(RunId run) const {
  return std::ranges::any_of(suspects_, [&](const auto& entry) { return entry.second.witness == run; });
}

}  // namespace qrace
