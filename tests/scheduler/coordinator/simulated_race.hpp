#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "scheduler/coordinator/triage/failure_triage.hpp"

namespace qrace::simulation {

/// What a simulated training may depend on.
struct Training {
  RunId run;
  int rank = 0;
  double now = 0;
  std::size_t others = 0;  ///< Those that its worker has at the same time.
};

struct Scenario {
  study::RaceConfig config;
  std::uint32_t candidates = 4;
  int workers = 3;
  std::uint32_t trainers = 1;
  bool is_built_in = false;
  double restart_every = kInfinity;  ///< The seconds after which all is killed, and resumed from the log.
  std::function<protocol::Outcome(const Training&)> train;
};

/// A race with the real Race, FailureTriage and records, on made-up workers and a made-up clock.
class SimulatedRace final : TriageHost {
 public:
  SimulatedRace(Scenario scenario, Seed seed) : scenario_(std::move(scenario)), random_(seed) {
    log.study.config = scenario_.config;
    log.study.candidates.resize(scenario_.candidates);
    try {
      while (!run_one_start()) continue;
    } catch (const Error& error) {
      stop = error.what();
    }
    log.standing = race_->standing();
  }

  const Summary& summary() const { return log.standing.summary; }
  bool is_certified() const { return stop.empty() && summary().status == Status::certified; }

  Log log;
  std::string stop;             ///< Why it stopped without an end.
  std::uint64_t trainings = 0;  ///< All that were begun.
  std::uint64_t uncounted = 0;  ///< Repeats, controls and samples.
  std::set<int> retired;

 private:
  static constexpr double kChoreSeconds = 0.1;
  static constexpr double kLongestRace = 1e5;

  struct Worker {
    std::map<RunId, std::pair<double, protocol::Result>> training;  ///< With when each ends.
    bool is_open = true;
  };

  bool run_one_start() {
    log.starts.emplace_back();
    workers_.assign(scenario_.workers, {});
    retired.clear();
    std::vector<WorkerSite> sites;
    sites.reserve(scenario_.workers);
    for (int rank = 0; rank < scenario_.workers; ++rank) sites.push_back({rank, "node", scenario_.trainers});
    triage_ = std::make_unique<FailureTriage>(log, sites, static_cast<TriageHost&>(*this));
    rebuild();
    for (began_ = now_; now_ - began_ < scenario_.restart_every; wait()) {
      if (now_ > kLongestRace) throw std::logic_error("the race does not end");
      triage_->advance(now_ - began_);
      apply_rulings();
      if (race_->finished()) {
        const bool is_done = triage_->conclude(*race_, race_->summary().status == Status::budget, now_ - began_);
        apply_rulings();
        if (is_done) return true;
      }
      if (std::ssize(retired) == scenario_.workers) throw Error("no worker is left");
      deal();
      triage_->use_idle_workers(now_ - began_);
    }
    return false;
  }

  void rebuild() {
    const auto failures = failures_of(log);
    race_ =
        std::make_unique<Race>(scenario_.config, scenario_.candidates, std::nullopt, failures.set_aside_candidates());
    for (const auto& run : log.runs) race_->record(run.run, failures.loss_of(run));
  }

  void apply_rulings() {
    const auto [news, admitted] = triage_->take_rulings();
    if (!news.empty()) add_record(log, make_record(news));
    for (const auto& [rank, result, is_interval] : admitted) {
      auto entry = make_entry(result, 0, rank, now_);
      entry.run.start = log.starts.size() - 1;
      add_entry(log, std::move(entry));
      if (!news.changes_the_race() && !race_->record(result.run, {result.outcome.loss, is_interval})) {
        throw std::logic_error("a run was admitted twice");
      }
    }
    if (news.changes_the_race()) rebuild();
  }

  void deal() {
    for (int rank = 0; rank < scenario_.workers; ++rank) {
      while (is_working(rank) && workers_[rank].is_open && has_idle_trainer(rank)) {
        const auto run = race_->next_request();
        if (!run) return;
        const auto has_it = [&](const Worker& worker) { return worker.training.contains(*run); };
        if (!triage_->intercepts(*run) && std::ranges::none_of(workers_, has_it))
          give(rank, *run, protocol::Attempt::first);
      }
    }
  }

  void wait() {
    now_ += kChoreSeconds;
    for (int rank = 0; rank < scenario_.workers; ++rank) {
      std::erase_if(workers_[rank].training, [&](const auto& entry) {
        if (entry.second.first <= now_) triage_->take(rank, entry.second.second, now_ - began_);
        return entry.second.first <= now_;
      });
    }
    apply_rulings();
  }

  bool needs(RunId run) const override { return race_->needs(run); }
  void release(RunId run) override { race_->release(run); }
  bool is_built_in(std::uint32_t /*candidate*/) const override { return scenario_.is_built_in; }
  std::string name_of(std::uint32_t candidate) const override { return std::to_string(candidate); }
  bool is_working(int rank) const override { return !retired.contains(rank); }
  std::size_t runs_on(int rank) const override { return workers_[rank].training.size(); }
  bool has_idle_trainer(int rank) const override { return runs_on(rank) < scenario_.trainers; }
  bool is_training(int rank, RunId run) const override { return workers_[rank].training.contains(run); }
  bool is_training_any(int rank, std::uint32_t candidate) const override {
    return std::ranges::any_of(workers_[rank].training,
                               [&](const auto& entry) { return entry.first.candidate == candidate; });
  }
  void set_open(int rank, bool is_open) override { workers_[rank].is_open = is_open; }

  void give(int rank, RunId run, protocol::Attempt attempt) override {
    ++trainings;
    uncounted += attempt != protocol::Attempt::first;
    const auto seconds = static_cast<float>(0.02 + 0.15 * random_.uniform());
    workers_[rank].training[run] = {now_ + seconds, {run, scenario_.train({run, rank, now_, runs_on(rank)}), seconds}};
  }

  void retire(int rank, std::string_view /*what_happened*/) override {
    retired.insert(rank);
    for (const auto& [run, result] : std::exchange(workers_[rank].training, {})) race_->release(run);
  }

  Scenario scenario_;
  Random random_;
  std::vector<Worker> workers_;
  std::unique_ptr<Race> race_;
  std::unique_ptr<FailureTriage> triage_;
  double now_ = 0;
  double began_ = 0;
};

}  // namespace qrace::simulation
