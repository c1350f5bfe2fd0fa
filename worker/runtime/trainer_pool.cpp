#include "worker/runtime/trainer_pool.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/duration.hpp"

namespace qrace::runtime {

/// The jobs of one call of Trainer::train. The pool's mutex guards all changes.
class TrainerPool::ActiveCohort final : public protocol::Supervisor {
 public:
  ActiveCohort(TrainerPool& pool, std::vector<protocol::Job> jobs)
      : pool_(pool), jobs_(std::move(jobs)), tasks_(jobs_.size()) {
    if (tasks_.size() == 1) tasks_[0].began = pool_.clock_.now();
  }

  std::span<const protocol::Job> jobs() const { return jobs_; }

  void begin(std::size_t job) override {
    const std::lock_guard lock(pool_.mutex_);
    tasks_[job].began = pool_.clock_.now();
    tasks_[job].watch = {};
    tasks_[job].seconds.reset();
  }

  void postpone(std::size_t job) override {
    const std::lock_guard lock(pool_.mutex_);
    tasks_[job].began = kInfinity;
  }

  void set_seconds(std::size_t job, double seconds) override {
    const std::lock_guard lock(pool_.mutex_);
    tasks_[job].seconds = seconds;
  }

  bool wanted(std::size_t job) override { return tasks_[job].state == State::training; }

  void finish(std::size_t job, protocol::Outcome outcome) override {
    const std::lock_guard lock(pool_.mutex_);
    // A cancelled run that finished all the same is kept. One that timed out is reported already.
    if (tasks_[job].state.exchange(State::finished) != State::timed_out) report(job, std::move(outcome));
  }

  void cancel_if(const auto& chosen) {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (wanted(job) && chosen(jobs_[job])) tasks_[job].state = State::cancelled;
    }
  }

  /// Times jobs out. Returns how long the trainer has gone on since it had nothing left to do.
  double check(double now) {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (!wanted(job)) continue;
      last_wanted_ = now;
      if (tasks_[job].seconds.value_or(now - tasks_[job].began) <= pool_.run_timeout_) continue;
      tasks_[job].state = State::timed_out;
      report(job, {.ending = protocol::Ending::timed_out,
                   .note = "stopped at the run_timeout of " + format_duration(pool_.run_timeout_)});
    }
    return now - (last_wanted_ = std::min(last_wanted_, now));
  }

  void lose_unfinished(const std::string& reason) {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (wanted(job)) pool_.news_.report.lost.push_back({jobs_[job].run, reason});
    }
  }

 private:
  enum class State { training, finished, cancelled, timed_out };
  struct Task {
    std::atomic<State> state = State::training;
    double began = kInfinity;
    Stopwatch watch;
    std::optional<double> seconds;  ///< Its own share of a device, which replaces both clocks.
  };

  void report(std::size_t job, protocol::Outcome outcome) {
    if (std::isnan(outcome.loss)) outcome.ending = protocol::Ending::diverged;
    if (outcome.ending != protocol::Ending::trained) outcome.loss = kInfinity;
    const auto seconds = static_cast<float>(tasks_[job].seconds.value_or(tasks_[job].watch.seconds()));
    pool_.news_.report.results.push_back({jobs_[job].run, std::move(outcome), seconds});
    pool_.news_arrived_.notify_one();
  }

  TrainerPool& pool_;
  std::vector<protocol::Job> jobs_;
  std::vector<Task> tasks_;
  double last_wanted_ = kInfinity;
};

TrainerPool::TrainerPool(std::vector<std::unique_ptr<protocol::Trainer>> trainers, double run_timeout, double patience)
    : trainers_(std::move(trainers)), run_timeout_(run_timeout), patience_(patience) {
  for (auto& trainer : trainers_) threads_.emplace_back([this, &trainer] { work(*trainer); });
}

TrainerPool::~TrainerPool() {
  cancel_all();
  const std::lock_guard lock(mutex_);
  closing_ = true;
  work_arrived_.notify_all();
}

void TrainerPool::add(std::vector<std::vector<protocol::Job>> cohorts) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(cohorts, std::back_inserter(queue_));
  work_arrived_.notify_all();
}

void TrainerPool::cancel(std::vector<RunId> runs) {
  std::ranges::sort(runs);
  const auto chosen = [&](const protocol::Job& job) { return std::ranges::binary_search(runs, job.run); };
  const std::lock_guard lock(mutex_);
  for (auto& cohort : queue_) std::erase_if(cohort, chosen);
  std::erase_if(queue_, [](const auto& cohort) { return cohort.empty(); });
  for (auto* cohort : active_) cohort->cancel_if(chosen);
}

void TrainerPool::cancel_all() {
  const std::lock_guard lock(mutex_);
  queue_.clear();
  for (auto* cohort : active_) cohort->cancel_if([](const protocol::Job&) { return true; });
}

TrainerPool::News TrainerPool::collect(Seconds pause) {
  std::unique_lock lock(mutex_);
  news_arrived_.wait_for(lock, pause,
                         [&] { return !news_.report.results.empty() || !news_.report.lost.empty() || news_.error; });
  const double now = clock_.now();
  std::size_t stuck = 0;
  for (auto* cohort : active_) stuck += cohort->check(now) > patience_;
  if (stuck == trainers_.size()) {
    for (const auto& cohort : std::exchange(queue_, {})) {
      for (const protocol::Job& job : cohort) news_.report.lost.push_back({job.run, "its trainers are stuck"});
    }
  }
  return std::exchange(news_, {});
}

bool TrainerPool::busy() {
  const std::lock_guard lock(mutex_);
  return active_.size() == trainers_.size();
}

bool TrainerPool::comes_to_rest(Seconds limit) {
  cancel_all();
  std::unique_lock lock(mutex_);
  return news_arrived_.wait_for(lock, limit, [&] { return active_.empty(); });
}

void TrainerPool::work(protocol::Trainer& trainer) {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (closing_) return;
    ActiveCohort cohort(*this, std::move(queue_.front()));
    queue_.pop_front();
    const auto entry = active_.insert(active_.end(), &cohort);

    lock.unlock();
    ErrorInfo error{exit_resumable, "its trainer dropped it"};
    try {
      trainer.train(cohort.jobs(), cohort);
    } catch (...) {
      error = current_error();
    }
    lock.lock();

    active_.erase(entry);
    if (error.status == exit_resumable) {
      cohort.lose_unfinished(error.message);
    } else {
      news_.error = std::move(error);
    }
    news_arrived_.notify_one();
  }
}

}  // namespace qrace::runtime
