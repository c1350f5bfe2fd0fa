#include "scheduler/coordinator/coordinator.hpp"

#include <utility>
#include <vector>

#include "scheduler/coordinator/proposals.hpp"

namespace qrace {
namespace {

constexpr double kChoreSeconds = 0.1;

std::vector<WorkerSite> sites_of(const WorkerPool& pool) {
  std::vector<WorkerSite> sites;
  for (const auto& [rank, ready] : pool.ready_workers()) sites.push_back({rank, ready.host, ready.trainers});
  return sites;
}

}  // namespace

Coordinator::Coordinator(std::unique_ptr<Race> race, WorkerPool& pool, LogWriter& writer, TrainerFiles files,
                         const Stopwatch& watch)
    : study_(writer.log().study),
      race_(std::move(race)),
      pool_(pool),
      writer_(writer),
      files_(std::move(files)),
      watch_(watch),
      start_(writer.log().starts.back()),
      host_(study_, race_, pool),
      triage_(writer.log(), sites_of(pool), host_),
      counted_(race_->summary().runs) {
  begin_dispatch();
}

std::optional<ErrorInfo> Coordinator::run(double time_limit, const Show& show, const AfterRace& after_race) {
  // Each step is tried whatever became of those before it, and the first error is the one to report.
  std::optional<ErrorInfo> error;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!error) error = current_error();
    }
  };
  attempt([&] { race_until(time_limit, show); });
  attempt([&] {
    if (!is_concluded_ || !after_race) return;
    for (const auto& [rank, ready] : pool_.ready_workers()) pool_.set_open(rank, true);
    after_race(race_->standing(), [&] {
      check_can_go_on(time_limit);
      writer_.tend(watch_.seconds(), *race_);
    });
  });
  const bool is_done = is_concluded_ && !error;
  attempt([&] {
    auto results = pool_.halt();
    std::erase_if(results.finished,
                  [](const Finished& item) { return item.result.run.instance >= study::kMostInstances; });
    take(std::move(results));
  });
  attempt([&] {
    auto standing = race_->standing();
    if (!is_concluded_) standing.summary.status = Status::interrupted;
    writer_.close(watch_.seconds(), std::move(standing));
    if (is_done) error.reset();
    if (!is_concluded_ && !error) throw MachineError("a late result has reopened the race");
  });
  return error;
}

void Coordinator::race_until(double time_limit, const Show& show) {
  Backoff backoff;
  Every chores(kChoreSeconds);
  for (assign(true); !conclude();) {
    check_can_go_on(time_limit);
    if (const double now = watch_.seconds(); chores.due(now)) {
      pool_.cancel_if([&](RunId run) {
        const bool is_unwanted = !race_->may_count(run) && !triage_.has_ordered(run);
        if (is_unwanted) inherited_.erase(run);
        return is_unwanted;
      });
      take({});
      assign(true);
      writer_.tend(now, *race_);
      const auto summary = race_->summary();
      counted_ = summary.runs;
      show(summary);
    }
    if (auto results = pool_.collect(); results.empty()) {
      backoff.sleep();
    } else {
      take(std::move(results));
      assign(false);
      backoff.reset();
    }
  }
}

void Coordinator::check_can_go_on(double time_limit) {
  if (pool_.error()) throw_error(*pool_.error());
  if (watch_.seconds() > time_limit) throw MachineError("stopped at the time limit");
}

bool Coordinator::conclude() {
  if (!race_->finished()) return false;
  const auto summary = race_->summary();
  const bool is_stalled = summary.status == Status::budget && (start_.max_runs == 0 || summary.runs < start_.max_runs);
  const bool is_checked = triage_.conclude(*race_, is_stalled, watch_.seconds());
  apply_rulings();
  return is_concluded_ = is_checked;
}

void Coordinator::take(PoolResults results) {
  const double now = watch_.seconds();
  for (const auto run : results.lost) {
    inherited_.erase(run);
    race_->release(run);
  }
  if (auto record = files_.look(now, counted_)) writer_.append(std::move(*record));
  for (auto& [rank, result] : results.finished) {
    const bool has_failed = result.outcome.ending == protocol::Ending::failed || result.outcome.failed_before;
    if (has_failed && !std::exchange(has_shown_failure_, true)) {
      fmt::print(stderr, "qrace: instance {} of {} failed; later failures are not shown. It said:\n{}\n\n",
                 result.run.instance, study_.candidates.at(result.run.candidate).name, result.outcome.note);
    }
    inherited_.erase(result.run);
    triage_.take(rank, std::move(result), now);
  }
  apply_rulings();
}

void Coordinator::apply_rulings() {
  const auto [news, admitted] = triage_.take_rulings();
  std::vector<Entry> entries;
  entries.reserve(admitted.size());
  for (const auto& item : admitted) {
    entries.push_back(make_entry(item.result, seed_of(writer_.log(), item.result.run), item.rank, watch_.seconds()));
  }
  if (!news.empty()) writer_.append(make_record(news));
  if (news.changes_the_race()) {
    // The log is whole and at rest only straight after a record.
    race_ = resume_race(writer_.log());
    is_concluded_ = false;
    begin_dispatch();
  }
  writer_.append(entries);
  for (const auto& item : admitted) race_->record(item.result.run, {item.result.outcome.loss, item.is_interval});
}

void Coordinator::begin_dispatch() {
  const auto runs = pool_.runs_in_training();
  inherited_ = {runs.begin(), runs.end()};
  dispatcher_.emplace(study_, *race_, start_.slots,
                      [this](RunId run) { return inherited_.contains(run) || triage_.intercepts(run); });
}

void Coordinator::assign(bool is_chore) {
  const double now = watch_.seconds();
  const bool has_news = is_chore || triage_.has_news();
  if (has_news) {
    triage_.advance(now);
    apply_rulings();
  }
  supply_proposals(*race_, writer_);
  pool_.assign([&](std::size_t most) { return dispatcher_->needed(most); },
               [&](std::size_t most) { return dispatcher_->look_ahead(most); });
  if (has_news) triage_.use_idle_workers(now);
}

}  // namespace qrace
