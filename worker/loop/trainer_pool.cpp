#include "worker/loop/trainer_pool.hpp"

#include <algorithm>
#include <cmath>

#include "common/duration.hpp"

namespace qrace {

/// The jobs of one call of Trainer::train. The pool's mutex guards all changes.
class TrainerPool::Shift final : public Supervisor {
 public:
  Shift(TrainerPool& pool, std::vector<Job> jobs) : pool_(pool), jobs_(std::move(jobs)), tasks_(jobs_.size()) {
    if (tasks_.size() == 1) tasks_[0].began = pool_.clock_.now();
  }

  std::span<const Job> jobs() const { return jobs_; }

  void begin(std::size_t job) override {
    const std::lock_guard lock(pool_.mutex_);
    tasks_[job].began = pool_.clock_.now();
    tasks_[job].watch = {};
  }

  void postpone(std::size_t job) override {
    const std::lock_guard lock(pool_.mutex_);
    tasks_[job].began = kInfinity;
  }

  bool wanted(std::size_t job) override { return tasks_[job].state == State::training; }

  void finish(std::size_t job, Outcome outcome) override {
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
      if (now - tasks_[job].began <= pool_.run_timeout_) continue;
      tasks_[job].state = State::timed_out;
      report(job, {.ending = Ending::timed_out,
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
  };

  void report(std::size_t job, Outcome outcome) {
    if (std::isnan(outcome.loss)) outcome.ending = Ending::diverged;
    if (outcome.ending != Ending::trained) outcome.loss = kInfinity;
    const auto seconds = static_cast<float>(tasks_[job].watch.seconds());
    pool_.news_.report.results.push_back({jobs_[job].run, std::move(outcome), seconds});
    pool_.news_arrived_.notify_one();
  }

  TrainerPool& pool_;
  std::vector<Job> jobs_;
  std::vector<Task> tasks_;
  double last_wanted_ = kInfinity;
};

TrainerPool::TrainerPool(std::vector<std::unique_ptr<Trainer>> trainers, double run_timeout, double patience)
    : trainers_(std::move(trainers)), run_timeout_(run_timeout), patience_(patience) {
  for (auto& trainer : trainers_) threads_.emplace_back([this, &trainer] { work(*trainer); });
}

TrainerPool::~TrainerPool() {
  cancel_all();
  const std::lock_guard lock(mutex_);
  closing_ = true;
  work_arrived_.notify_all();
}

void TrainerPool::add(std::vector<std::vector<Job>> cohorts) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(cohorts, std::back_inserter(queue_));
  work_arrived_.notify_all();
}

void TrainerPool::cancel(std::vector<RunId> runs) {
  std::ranges::sort(runs);
  const auto chosen = [&](const Job& job) { return std::ranges::binary_search(runs, job.run); };
  const std::lock_guard lock(mutex_);
  for (auto& cohort : queue_) std::erase_if(cohort, chosen);
  std::erase_if(queue_, [](const auto& cohort) { return cohort.empty(); });
  for (auto* shift : shifts_) shift->cancel_if(chosen);
}

void TrainerPool::cancel_all() {
  const std::lock_guard lock(mutex_);
  queue_.clear();
  for (auto* shift : shifts_) shift->cancel_if([](const Job&) { return true; });
}

TrainerPool::News TrainerPool::collect(Seconds pause) {
  std::unique_lock lock(mutex_);
  news_arrived_.wait_for(lock, pause,
                         [&] { return !news_.report.results.empty() || !news_.report.lost.empty() || news_.trouble; });
  const double now = clock_.now();
  std::size_t stuck = 0;
  for (auto* shift : shifts_) stuck += shift->check(now) > patience_;
  if (stuck == trainers_.size()) {
    for (const auto& cohort : std::exchange(queue_, {})) {
      for (const Job& job : cohort) news_.report.lost.push_back({job.run, "its trainers are stuck"});
    }
  }
  return std::exchange(news_, {});
}

bool TrainerPool::busy() {
  const std::lock_guard lock(mutex_);
  return shifts_.size() == trainers_.size();
}

bool TrainerPool::comes_to_rest(Seconds limit) {
  cancel_all();
  std::unique_lock lock(mutex_);
  return news_arrived_.wait_for(lock, limit, [&] { return shifts_.empty(); });
}

void TrainerPool::work(Trainer& trainer) {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (closing_) return;
    Shift shift(*this, std::move(queue_.front()));
    queue_.pop_front();
    const auto entry = shifts_.insert(shifts_.end(), &shift);

    lock.unlock();
    Trouble trouble{exit_resumable, "its trainer dropped it"};
    try {
      trainer.train(shift.jobs(), shift);
    } catch (...) {
      trouble = current_trouble();
    }
    lock.lock();

    shifts_.erase(entry);
    if (trouble.status == exit_resumable) {
      shift.lose_unfinished(trouble.message);
    } else {
      news_.trouble = std::move(trouble);
    }
    news_arrived_.notify_one();
  }
}

}  // namespace qrace
