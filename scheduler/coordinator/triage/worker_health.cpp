#include "scheduler/coordinator/triage/worker_health.hpp"

#include <algorithm>
#include <cmath>

namespace qrace {
namespace {

/// A grid's poor candidates often come together. Each streak costs one control.
constexpr std::uint32_t kSuspectFailures = 8;
constexpr std::uint32_t kSuspectDivergences = 64;
constexpr std::size_t kKindsOfControl = 3;
constexpr double kFirstPause = 0.25;
constexpr double kLongestPause = 4;

}  // namespace

double pause_after(int failed_controls) {
  return std::min(std::ldexp(kFirstPause, failed_controls - 1), kLongestPause);
}

bool WorkerHealth::is_suspect() const {
  return failed_controls > 0 || failures_in_a_row >= kSuspectFailures || divergences_in_a_row >= kSuspectDivergences;
}

bool WorkerHealth::has_order(Reason reason) const {
  return std::ranges::any_of(orders, [&](const auto& order) { return order.second == reason; });
}

void Controls::add(RunId run, float seconds) {
  if (run.candidate >= instances_.size()) instances_.resize(run.candidate + 1);
  if (std::exchange(instances_[run.candidate], instances_[run.candidate].value_or(run.instance))) return;
  if (quickest_.size() == kKindsOfControl && seconds >= quickest_.back().first) return;
  quickest_.emplace_back(seconds, run);
  std::ranges::sort(quickest_);
  quickest_.resize(std::min(quickest_.size(), kKindsOfControl));
}

void Controls::remove(RunId run) {
  if (of(run.candidate) != run) return;
  instances_[run.candidate].reset();
  std::erase_if(quickest_, [&](const auto& control) { return control.second == run; });
  for (std::uint32_t candidate = 0; candidate < instances_.size() && empty(); ++candidate) {
    if (const auto other = of(candidate)) quickest_.emplace_back(kInfinity, *other);
  }
}

std::optional<RunId> Controls::of(std::uint32_t candidate) const {
  if (candidate >= instances_.size() || !instances_[candidate]) return {};
  return RunId{candidate, *instances_[candidate]};
}

}  // namespace qrace
