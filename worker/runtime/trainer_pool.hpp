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

#include "common/base/clock.hpp"
#include "common/protocol/messages.hpp"

namespace qrace::runtime {

/// Threads that train a queue of cohorts, one for each trainer. One other thread calls all its methods.
class TrainerPool {
 public:
  /// A trainer that goes on for `patience` seconds with nothing wanted is stuck. If all are, queued jobs are lost.
  TrainerPool(std::vector<std::unique_ptr<protocol::Trainer>> trainers, double run_timeout, double patience);
  ~TrainerPool();

  void add(std::vector<std::vector<protocol::Job>> cohorts);
  void cancel(std::vector<RunId> runs);
  void cancel_all();

  struct News {
    protocol::Report report;
    std::optional<ErrorInfo> error;  ///< An error that must stop the race.
  };
  /// What has happened since the last call, after waiting up to `pause` for something. It also times runs out.
  News collect(Seconds pause);

  /// Whether every trainer is at work.
  bool busy();

  /// Cancels everything. False if a trainer does not stop within `limit`; destroying the pool would then hang.
  bool comes_to_rest(Seconds limit);

 private:
  class ActiveCohort;

  void work(protocol::Trainer& trainer);

  std::vector<std::unique_ptr<protocol::Trainer>> trainers_;
  double run_timeout_;
  double patience_;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable work_arrived_;
  std::condition_variable news_arrived_;
  std::deque<std::vector<protocol::Job>> queue_;
  std::list<ActiveCohort*> active_;
  News news_;
  AwakeClock clock_;
  bool closing_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace qrace::runtime
