// Whether a worker is sound: controls, samples of its divergences, and its retirement.
#include <algorithm>
#include <bit>
#include <utility>

#include "scheduler/coordinator/triage/failure_triage.hpp"

namespace qrace {
namespace {

/// With the pauses between them, these take about 8 s.
constexpr int kMostFailedControls = 6;
/// A worker gets no more runs once it has made so many intervals, at so many times the rate of the others.
constexpr std::uint64_t kFlakyIntervals = 8;
constexpr double kFlakyRatio = 10;

/// The 1st, 16th, 256th and so on.
bool is_sampled(std::size_t count) { return std::has_single_bit(count) && std::countr_zero(count) % 4 == 0; }

}  // namespace

void FailureTriage::check(WorkerHealth& worker) {
  const int rank = worker.site.rank;
  worker.is_draining = false;
  if (!worker.is_gone && worker.failed_controls >= kMostFailedControls) {
    retire_broken(worker);
  } else if (!worker.is_gone && is_flaky(worker)) {
    // Its failures may be the candidates' after all, so they remain intervals.
    host_.retire(rank, "often fails runs that pass elsewhere: " + worker.last_failure);
  }
  notice_lost_orders(worker);
  const bool was_gone = std::exchange(worker.is_gone, !host_.is_working(rank));
  if (worker.is_gone && !was_gone && worker.last_divergence > worker.cleared_until && !worker.divergences.empty()) {
    samples_.push_back({worker.divergences.back(), rank});
  }
}

void FailureTriage::notice_lost_orders(WorkerHealth& worker) {
  std::vector<RunId> lost;
  for (const auto& [run, reason] : worker.orders) {
    if (!host_.is_training(worker.site.rank, run)) lost.push_back(run);
  }
  for (const auto run : lost) {
    const auto reason = end_order(worker, run);
    if (reason == Reason::last_try) cases_.at(run.candidate).had_last_try = false;
    for (auto& sample : samples_) sample.is_ordered &= sample.run != run;
  }
}

void FailureTriage::retire_broken(WorkerHealth& worker) {
  host_.retire(worker.site.rank,
               "has a broken trainer, whose failures are not scored. A run that has worked before says there:\n" +
                   worker.last_failure + "\n");
  // Its last passes go too. To drop the failures alone would flatter a candidate that fails at random.
  for (const auto& [run, arrived] : std::exchange(worker.uncleared, {})) {
    const Suspect* suspect = find_suspect(run);
    if (suspect && suspect->first.rank == worker.site.rank) {
      if (suspect->is_logged) rulings_.news.excused.push_back(run);
      cases_.at(run.candidate).suspects.erase(run.instance);
      host_.release(run);
    } else if (!suspect) {
      make_void(run);
      std::erase(worker.divergences, run);
      std::erase_if(samples_, [&, voided = run](const Sample& sample) { return sample.run == voided; });
    }
  }
  worker.last_divergence = -kInfinity;
}

bool FailureTriage::is_flaky(const WorkerHealth& worker) const {
  if (worker.intervals < kFlakyIntervals) return false;
  const auto working =
      std::ranges::count_if(workers_, [&](const auto& entry) { return host_.is_working(entry.first); });
  const double others = (1.0 + new_intervals_ - worker.intervals) / (1.0 + new_results_ - worker.results);
  return working > 1 && worker.intervals > kFlakyRatio * others * (worker.results + worker.intervals);
}

void FailureTriage::give_control(WorkerHealth& worker, double now) {
  if (worker.is_gone || now < worker.next_control || worker.has_order(Reason::control)) return;
  if (controls_.empty()) {
    const auto is_tried = [&](RunId run) {
      return admitted_.contains(run) || find_suspect(run) ||
             std::ranges::any_of(workers_, [&](const auto& entry) { return host_.is_training(entry.first, run); });
    };
    while (!probes_.empty() && is_tried(probes_.back())) probes_.pop_back();
    if (!probes_.empty() && worker.orders.size() < worker.site.trainers) order(worker, probes_.back(), Reason::first);
    return;
  }
  // A worker may lack what the quickest candidates need, and still be of use.
  const bool has_own = worker.failed_controls % 2 == 1 && worker.last_pass && admitted_.contains(*worker.last_pass);
  order(worker, has_own ? *worker.last_pass : controls_.any(worker.failed_controls / 2), Reason::control);
}

void FailureTriage::use_idle_workers(double now) {
  const WorkerHealth* waiting = nullptr;
  for (auto& [rank, worker] : workers_) {
    if (worker.is_gone || !worker.needs_pass()) continue;
    if (host_.has_idle_trainer(rank)) give_control(worker, now);
    if (!waiting || !worker.last_failure.empty()) waiting = &worker;
  }
  if (!waiting || !controls_.empty() || !probes_.empty()) return;
  if (std::ranges::any_of(workers_, [&](const auto& entry) { return host_.runs_on(entry.first) > 0; })) return;
  throw InputError("{}: every run tried so far has failed, so the trainer itself seems broken. The last said:\n{}",
                   log_.study.file.string(), waiting->last_failure);
}

void FailureTriage::take_divergence(WorkerHealth& worker, protocol::Result result, double now) {
  const RunId run = result.run;
  ++worker.divergences_in_a_row;
  worker.last_divergence = now;
  worker.uncleared.push_back({run, now});
  worker.divergences.push_back(run);
  if (is_sampled(worker.divergences.size())) samples_.push_back({run, worker.site.rank});
  has_news_ |= is_sampled(worker.divergences.size()) || worker.is_suspect();
  admit(worker.site.rank, std::move(result), false);
}

void FailureTriage::order_samples() {
  for (auto& sample : samples_) {
    if (sample.is_ordered) continue;
    auto* worker = choose_worker(sample.run, nullptr, sample.rank);
    sample.is_ordered = worker && order(*worker, sample.run, Reason::sample);
  }
}

void FailureTriage::take_sample(RunId run, bool has_passed, double now) {
  const auto found =
      std::ranges::find_if(samples_, [&](const Sample& sample) { return sample.run == run && sample.is_ordered; });
  if (found == samples_.end()) return;
  const int rank = found->rank;
  auto doubted = std::move(found->of_former_worker);
  samples_.erase(found);
  if (!has_passed) return;
  if (doubted.empty()) {
    workers_.at(rank).is_distrusted = true;
    doubted = std::exchange(workers_.at(rank).divergences, {});
  }
  for (const auto divergence : doubted) {
    make_void(divergence);
    log_failure(add_suspect({divergence, rank, protocol::Ending::diverged}, now));
  }
}

}  // namespace qrace
