#include "worker/loop/trainer_pool.hpp"

#include <algorithm>
#include <cmath>

#include "common/duration.hpp"
#include "common/signals.hpp"

namespace qrace {

/// The jobs of one call of Trainer::train. The pool's mutex guards all changes.
class TrainerPool::Batch final : public Supervisor {
 public:
  Batch(TrainerPool& pool, std::vector<Job> jobs)
      : pool_(pool), jobs_(std::move(jobs)), states_(jobs_.size()), began_(pool.clock_.now()) {}

  std::span<const Job> jobs() const { return jobs_; }
  double began() const { return began_; }

  bool wanted(std::size_t job) override { return states_[job] == State::training; }

  void finish(std::size_t job, Outcome outcome) override {
    const double seconds = watch_.seconds();
    if (outcome.ending == Ending::failed && killed_with_the_job(seconds)) return;
    const std::lock_guard lock(pool_.mutex_);
    // A cancelled run that finished all the same is kept. One that timed out is reported already.
    if (states_[job].exchange(State::finished) == State::timed_out) return;
    report(job, std::move(outcome), seconds);
  }

  void cancel_if(const auto& chosen) {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (wanted(job) && chosen(jobs_[job])) states_[job] = State::cancelled;
    }
  }

  void time_out() {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (!wanted(job)) continue;
      states_[job] = State::timed_out;
      const auto note = "stopped at the run_timeout of " + format_duration(pool_.run_timeout_);
      report(job, {.ending = Ending::timed_out, .note = note}, watch_.seconds());
    }
  }

  void lose_unfinished(const std::string& reason) {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (wanted(job)) pool_.news_.report.lost.push_back({jobs_[job].run, reason});
    }
  }

 private:
  /// Slurm signals a command and its worker in no set order, and a command that exits on the signal has not failed.
  static bool killed_with_the_job(double seconds) {
    std::this_thread::sleep_for(Seconds(std::min(seconds / 4, 0.5)));
    return stop_signal().has_value();
  }

  void report(std::size_t job, Outcome outcome, double seconds) {
    if (std::isnan(outcome.loss)) outcome.ending = Ending::diverged;
    if (outcome.ending != Ending::trained) outcome.loss = kInfinity;
    pool_.news_.report.results.push_back({jobs_[job].run, std::move(outcome), static_cast<float>(seconds)});
    pool_.news_arrived_.notify_one();
  }

  TrainerPool& pool_;
  std::vector<Job> jobs_;
  std::vector<std::atomic<State>> states_;
  double began_;
  Stopwatch watch_;
};

TrainerPool::TrainerPool(std::vector<std::unique_ptr<Trainer>> trainers, double run_timeout)
    : trainers_(std::move(trainers)), run_timeout_(run_timeout) {
  for (auto& trainer : trainers_) threads_.emplace_back([this, &trainer] { work(*trainer); });
}

TrainerPool::~TrainerPool() {
  cancel_all();
  const std::lock_guard lock(mutex_);
  closing_ = true;
  work_arrived_.notify_all();
}

void TrainerPool::add(std::vector<Job> jobs) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(jobs, std::back_inserter(queue_));
  work_arrived_.notify_all();
}

void TrainerPool::cancel(std::vector<RunId> runs) {
  std::ranges::sort(runs);
  const auto chosen = [&](const Job& job) { return std::ranges::binary_search(runs, job.run); };
  const std::lock_guard lock(mutex_);
  std::erase_if(queue_, chosen);
  for (auto* batch : batches_) batch->cancel_if(chosen);
}

void TrainerPool::cancel_all() {
  const std::lock_guard lock(mutex_);
  queue_.clear();
  for (auto* batch : batches_) batch->cancel_if([](const Job&) { return true; });
}

TrainerPool::News TrainerPool::collect(Seconds pause) {
  std::unique_lock lock(mutex_);
  news_arrived_.wait_for(lock, pause,
                         [&] { return !news_.report.results.empty() || !news_.report.lost.empty() || news_.trouble; });
  const double now = clock_.now();
  for (auto* batch : batches_) {
    if (now - batch->began() > run_timeout_) batch->time_out();
  }
  return std::exchange(news_, {});
}

bool TrainerPool::busy() {
  const std::lock_guard lock(mutex_);
  return batches_.size() == trainers_.size();
}

void TrainerPool::work(Trainer& trainer) {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (closing_) return;
    const auto end = queue_.begin() + std::min(trainer.capacity(), queue_.size());
    Batch batch(*this, {std::move_iterator(queue_.begin()), std::move_iterator(end)});
    queue_.erase(queue_.begin(), end);
    const auto entry = batches_.insert(batches_.end(), &batch);

    lock.unlock();
    Trouble trouble{exit_resumable, "its trainer dropped it"};
    try {
      trainer.train(batch.jobs(), batch);
    } catch (...) {
      trouble = current_trouble();
    }
    lock.lock();

    batches_.erase(entry);
    if (trouble.status == exit_resumable) {
      batch.lose_unfinished(trouble.message);
    } else {
      news_.trouble = std::move(trouble);
    }
    news_arrived_.notify_one();
  }
}

}  // namespace qrace
