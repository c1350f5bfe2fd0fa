#include "scheduler/coordinator/worker_pool.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/duration.hpp"
#include "common/platform/signals.hpp"

namespace qrace {
namespace {

constexpr int kMostTries = 4;
/// Fewer, so that one bad worker among good ones is retired before it uses up a run's tries.
constexpr int kMostLossesInARow = 3;
/// After losing a run a worker gets nothing for this long, so that a sound one is offered the run first.
constexpr double kRestSeconds = 0.5;
/// Once the first worker has the data, the others get this many times as long, or as many timeouts.
constexpr double kLoadingPatience = 10;
constexpr double kHaltSeconds = 3;
/// A queue holds this much work: enough to cover a round trip and a write to the journal.
constexpr double kQueueSeconds = 0.02;
constexpr double kDeepestQueue = 512;
/// Longer runs are never queued: the round trip is nothing beside them, and a queued run may wait while others idle.
constexpr double kLongestQueuedRun = 1;
constexpr int kMostMessagesAtOnce = 4096;

}  // namespace

WorkerPool::WorkerPool(protocol::Channel& channel, int first_rank, int count) : channel_(channel) {
  for (int i = 0; i < count; ++i) workers_.push_back({.rank = first_rank + i});
}

std::map<int, protocol::Ready> WorkerPool::set_up(const protocol::Setup& setup, std::vector<std::string> names) {
  names_ = std::move(names);
  worker_timeout_ = setup.worker_timeout;
  for (const auto& worker : workers_) channel_.send(worker.rank, setup);
  for (Backoff backoff; any(State::loading) && !error_; backoff.sleep()) collect();
  if (error_) throw_error(*error_);
  std::map<int, protocol::Ready> ready;
  for (const auto& worker : workers_) {
    if (worker.state == State::working) ready[worker.rank] = *worker.ready;
  }
  return ready;
}

PoolResults WorkerPool::collect() {
  now_ = clock_.now();
  for (int envelopes = 0; envelopes < kMostMessagesAtOnce; ++envelopes) {
    auto envelope = channel_.receive();
    if (!envelope) break;
    take(at(envelope->sender), envelope->message);
  }
  if (silence_check_.due(now_)) notice_silence();
  if (const auto signal = platform::stop_signal()) complain({exit_resumable, fmt::format("stopped by {}", *signal)});
  return std::exchange(results_, {});
}

void WorkerPool::take(Worker& worker, protocol::Message& message) {
  worker.last_heard = now_;
  if (worker.state == State::silent && worker.ready && !std::holds_alternative<protocol::Died>(message)) {
    fmt::print(stderr, "qrace: rank {} answers again\n", worker.rank);
    worker.state = State::working;
  }
  if (auto* report = std::get_if<protocol::Report>(&message)) {
    take_report(worker, *report);
  } else if (auto* ready = std::get_if<protocol::Ready>(&message); ready && worker.state == State::loading) {
    if (ready->slots == 0) ready->slots = ready->most_runs = ready->trainers * ready->cohort_size;
    worker.ready = std::move(*ready);
    worker.state = State::working;
    loading_deadline_ = std::min(loading_deadline_, now_ + kLoadingPatience * std::max(now_, worker_timeout_));
  } else if (auto* error = std::get_if<ErrorInfo>(&message)) {
    complain(std::move(*error));
  } else if (std::holds_alternative<protocol::Heartbeat>(message)) {
    channel_.send(worker.rank, protocol::Heartbeat{});
  } else if (std::holds_alternative<protocol::Halted>(message)) {
    worker.state = State::halted;
  } else if (std::holds_alternative<protocol::Died>(message)) {
    give_up_on(worker, State::dead, "died");
  }
}

void WorkerPool::take_report(Worker& worker, protocol::Report& report) {
  for (auto& result : report.results) {
    // Once a run has been given to another, the two attempts may have got in each other's way.
    if (!worker.training.remove(result.run) && result.outcome.ending != protocol::Ending::trained) continue;
    worker.losses_in_a_row = 0;
    const double seconds = result.seconds;
    typical_seconds_ =
        std::isinf(typical_seconds_) ? std::max(seconds, kQueueSeconds) : std::lerp(typical_seconds_, seconds, 0.05);
    results_.finished.push_back({worker.rank, std::move(result)});
  }
  for (const auto& [run, reason] : report.lost) {
    if (!worker.training.remove(run) || halting_) continue;
    worker.resting_until = now_ + kRestSeconds;
    lose(run, fmt::format("on rank {}: {}", worker.rank, reason));
  }
  if (report.lost.empty() || halting_ || ++worker.losses_in_a_row < kMostLossesInARow) return;
  const auto working = std::ranges::count(workers_, State::working, &Worker::state);
  if (working > 1) {
    retire(worker.rank, "keeps losing runs: " + report.lost.back().reason);
    times_lost_.clear();
  }
}

void WorkerPool::notice_silence() {
  for (auto& worker : workers_) {
    if (worker.state == State::working && now_ - worker.last_heard > worker_timeout_) {
      give_up_on(worker, State::silent, "has been silent for " + format_duration(worker_timeout_));
    } else if (worker.state == State::loading && now_ > loading_deadline_) {
      give_up_on(worker, State::silent, "is far too slow to load the data");
    }
  }
}

void WorkerPool::give_up_on(Worker& worker, State state, std::string_view what_happened) {
  worker.state = state;
  if (halting_) return;
  const auto event = fmt::format("rank {} {}", worker.rank, what_happened);
  for (const auto run : std::exchange(worker.training, {}).runs()) lose(run, event);
  if (any(State::working) || any(State::loading)) {
    fmt::print(stderr, "qrace: {}; the others take over its runs\n", event);
  } else {
    complain({exit_resumable, event + ", and no worker is left"});
  }
}

void WorkerPool::lose(RunId run, std::string_view reason) {
  results_.lost.push_back(run);
  if (++times_lost_[run] < kMostTries) return;
  // Proposals were not known when the pool was set up.
  const auto name = run.candidate < names_.size() ? names_[run.candidate] : fmt::format("candidate {}", run.candidate);
  complain({exit_resumable, fmt::format("instance {} of {} was lost {} times, the last time {}", run.instance, name,
                                        kMostTries, reason)});
}

void WorkerPool::complain(ErrorInfo error) {
  if (!error_) error_ = std::move(error);
}

void WorkerPool::assign(const CohortSource& needed, const CohortSource& look_ahead) {
  if (!deal(needed, [](const Worker& worker) { return worker.has_room(1); })) {
    deal(look_ahead, [](const Worker& worker) {
      // More would slow the runs that are needed.
      const std::size_t enough = worker.ready->slots + worker.ready->cohort_size;
      return worker.has_room(1) && worker.training.count_runs() < enough;
    });
  } else if (typical_seconds_ < kLongestQueuedRun) {
    const auto queued = static_cast<std::size_t>(std::min(std::ceil(kQueueSeconds / typical_seconds_), kDeepestQueue));
    deal(needed, [&](const Worker& worker) { return worker.has_room(1 + queued); });
  }
  for (auto& worker : workers_) {
    if (!worker.unsent.cohorts.empty()) channel_.send(worker.rank, std::exchange(worker.unsent, {}));
  }
}

bool WorkerPool::deal(const CohortSource& source, const std::function<bool(const Worker&)>& is_hungry) {
  std::vector<Worker*> hungry;
  for (auto& worker : workers_) {
    if (worker.state == State::working && now_ >= worker.resting_until && is_hungry(worker)) hungry.push_back(&worker);
  }
  for (; !hungry.empty(); std::erase_if(hungry, [&](const Worker* worker) { return !is_hungry(*worker); })) {
    for (auto* worker : hungry) {
      auto cohort = source(worker->ready->cohort_size);
      if (cohort.empty()) return false;
      worker->training.add(cohort);
      worker->unsent.cohorts.push_back(std::move(cohort));
    }
  }
  return true;
}

void WorkerPool::give(int rank, protocol::Job job) {
  if (is_training(rank, job.run)) return;
  at(rank).training.add({&job, 1});
  channel_.send(rank, protocol::Assign{{{std::move(job)}}});
}

void WorkerPool::retire(int rank, std::string_view what_happened) {
  if (!is_working(rank)) return;
  channel_.send(rank, protocol::Halt{});
  give_up_on(at(rank), State::halted, what_happened);
}

void WorkerPool::cancel_if(const std::function<bool(RunId)>& unwanted) {
  for (auto& worker : workers_) {
    protocol::Cancel cancel;
    std::ranges::copy_if(worker.training.runs(), std::back_inserter(cancel.runs), unwanted);
    for (const auto run : cancel.runs) worker.training.remove(run);
    if (!cancel.runs.empty()) channel_.send(worker.rank, std::move(cancel));
  }
}

PoolResults WorkerPool::halt() {
  PoolResults all;
  if (std::exchange(halting_, true)) return all;
  for (const auto& worker : workers_) {
    if (worker.state == State::working) channel_.send(worker.rank, protocol::Halt{});
  }
  Backoff backoff;
  for (const Stopwatch watch; any(State::working) && watch.seconds() < kHaltSeconds; backoff.sleep()) {
    std::ranges::move(collect().finished, std::back_inserter(all.finished));
  }
  return all;
}

bool WorkerPool::dismiss(ExitStatus status) {
  halt();
  for (const auto& worker : workers_) {
    if (worker.state != State::dead) channel_.send(worker.rank, protocol::Exit{status});
  }
  return !any(State::silent) && !any(State::working);
}

bool WorkerPool::any(State state) const {
  return std::ranges::any_of(workers_, [&](const Worker& worker) { return worker.state == state; });
}

}  // namespace qrace
