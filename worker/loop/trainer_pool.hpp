#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "common/clock.hpp"
#include "common/messages.hpp"

namespace qrace {

/// Threads that train a queue of jobs, one for each trainer. One other thread calls all its methods.
class TrainerPool {
 public:
  TrainerPool(std::vector<std::unique_ptr<Trainer>> trainers, double run_timeout);
  ~TrainerPool();

  void add(std::vector<Job> jobs);
  void cancel(std::vector<RunId> runs);
  void cancel_all();

  struct News {
    Report report;
    std::optional<Trouble> trouble;  ///< An error that must stop the race.
  };
  /// What has happened since the last call, after waiting up to `pause` for something. It also times runs out.
  News collect(Seconds pause);

  /// Whether every trainer is at work.
  bool busy();

 private:
  enum class State { training, finished, cancelled, timed_out };
  class Batch;

  void work(Trainer& trainer);

  std::vector<std::unique_ptr<Trainer>> trainers_;
  double run_timeout_;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable work_arrived_;
  std::condition_variable news_arrived_;
  std::deque<Job> queue_;
  std::list<Batch*> batches_;
  News news_;
  AwakeClock clock_;
  bool closing_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace qrace
