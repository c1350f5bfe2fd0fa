#include "worker/runtime/serve.hpp"

#include <sys/utsname.h>

#include <cstdlib>

#include "common/base/clock.hpp"
#include "common/io/fingerprint.hpp"
#include "common/platform/signals.hpp"
#include "worker/runtime/trainer_pool.hpp"

namespace qrace::runtime {
namespace {

constexpr double kHeartbeatsPerTimeout = 6;
/// The coordinator may be held up by a slow disk, so a worker waits for it longer than it waits for a worker.
constexpr double kTimeoutsOfPatience = 10;
/// While all trainers work, only a cancellation can be waiting, and each poll takes time from them.
constexpr double kBusyPause = 0.02;
/// A trainer that takes longer to stop, at the end, hangs in a driver or on a dead mount.
constexpr Seconds kLongestRest{10};

class Worker {
 public:
  Worker(protocol::Channel& channel, const std::function<WorkerSetup(const protocol::Setup&)>& set_up_worker)
      : channel_(channel), set_up_(set_up_worker) {}

  ExitStatus run() {
    const auto status = work();
    if (pool_ && !pool_->comes_to_rest(kLongestRest)) std::_Exit(status);
    return status;
  }

 private:
  ExitStatus work() {
    while (true) {
      while (auto envelope = channel_.receive()) {
        // Under ULFM a worker hears of other workers' deaths too.
        if (envelope->sender != protocol::kCoordinatorRank) continue;
        std::visit([&](auto& message) { take(message); }, envelope->message);
        last_heard_ = clock_.now();
        backoff_.reset();
      }
      if (exit_) return *exit_;
      const double now = clock_.now();
      if (now - last_heard_ > patience_) return exit_resumable;
      if (heartbeat_.due(now)) send(protocol::Heartbeat{});
      if (const auto signal = platform::stop_signal())
        complain({exit_resumable, fmt::format("stopped by {}", *signal)});
      if (pool_) {
        pass_on(pool_->collect(pool_->busy() ? backoff_.next(kBusyPause) : backoff_.next()));
      } else {
        backoff_.sleep();
      }
    }
  }

  void take(const protocol::Setup& setup) {
    try {
      auto worker = set_up_(setup);
      worker.ready.trainers = worker.trainers.size();
      if (utsname names{}; uname(&names) == 0) worker.ready.host = names.nodename;
      for (const auto& file : setup.files) {
        worker.ready.fingerprints.push_back(io::fingerprint(std::filesystem::path(setup.study_directory) / file));
      }
      data_ = std::move(worker.data);
      maximize_ = setup.maximize;
      pool_.emplace(std::move(worker.trainers), setup.run_timeout, setup.worker_timeout);
      send(std::move(worker.ready));
    } catch (...) {
      complain(current_error());
    }
    heartbeat_ = Every(setup.worker_timeout / kHeartbeatsPerTimeout);
    patience_ = setup.worker_timeout * kTimeoutsOfPatience;
  }

  void take(protocol::Assign& assign) { pool_.value().add(std::move(assign.cohorts)); }
  void take(protocol::Cancel& cancel) { pool_.value().cancel(std::move(cancel.runs)); }

  void take(protocol::Halt /*halt*/) {
    if (pool_) {
      pool_->cancel_all();
      pass_on(pool_->collect({}));
    }
    // Writing a large log takes a while, and the coordinator answers no heartbeat meanwhile.
    patience_ = std::max(patience_, 600.0);
    send(protocol::Halted{});
  }

  void take(protocol::Exit exit) { exit_ = exit.status; }
  void take(protocol::Died /*died*/) { exit_ = exit_.value_or(exit_resumable); }
  void take(const auto& /*heartbeat*/) {}

  void pass_on(TrainerPool::News news) {
    for (auto& result : news.report.results) {
      if (maximize_ && result.outcome.ending == protocol::Ending::trained)
        result.outcome.loss = 0 - result.outcome.loss;
    }
    if (!news.report.results.empty() || !news.report.lost.empty()) {
      send(std::move(news.report));
      backoff_.reset();
    }
    if (news.error) complain(std::move(*news.error));
  }

  void complain(ErrorInfo error) {
    if (!std::exchange(complained_, true)) send(std::move(error));
  }

  void send(protocol::Message message) { channel_.send(protocol::kCoordinatorRank, std::move(message)); }

  protocol::Channel& channel_;
  const std::function<WorkerSetup(const protocol::Setup&)>& set_up_;
  std::shared_ptr<const void> data_;
  std::optional<TrainerPool> pool_;
  AwakeClock clock_;
  Backoff backoff_;
  Every heartbeat_{kInfinity};
  double patience_ = kInfinity;
  double last_heard_ = 0;
  bool maximize_ = false;
  bool complained_ = false;
  std::optional<ExitStatus> exit_;
};

}  // namespace

ExitStatus serve(protocol::Channel& channel, const std::function<WorkerSetup(const protocol::Setup&)>& set_up_worker) {
  return Worker(channel, set_up_worker).run();
}

}  // namespace qrace::runtime
