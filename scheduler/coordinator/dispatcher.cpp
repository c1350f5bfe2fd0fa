#include "scheduler/coordinator/dispatcher.hpp"

#include <unordered_set>

namespace qrace {
namespace {

/// A wave is long enough to fill the slots, and to have this many runs for each candidate in it.
constexpr std::size_t kRunsACandidate = 2;

}  // namespace

std::vector<protocol::Job> Dispatcher::needed(std::size_t most) {
  const auto stale = [&](RunId run) { return release_if(!race_.needs(run), run) || is_taken_(run); };
  if (auto cohort = needed_.take(most, stale); !cohort.empty()) return cohort;
  look_ahead_.remove_if([&](RunId run) { return release_if(race_.needs(run), run); });
  needed_.add(draw_wave(&Race::next_request, most));
  return needed_.take(most);
}

std::vector<protocol::Job> Dispatcher::look_ahead(std::size_t most) {
  const auto stale = [&](RunId run) { return release_if(!race_.may_count(run), run) || is_taken_(run); };
  if (auto cohort = look_ahead_.take(most, stale); !cohort.empty()) return cohort;
  look_ahead_.add(draw_wave(&Race::next_look_ahead, most));
  return look_ahead_.take(most);
}

std::vector<RunId> Dispatcher::draw_wave(std::optional<RunId> (Race::*next)(), std::size_t most) {
  std::vector<RunId> wave;
  std::unordered_set<std::uint32_t> candidates;
  while (const auto run = (race_.*next)()) {
    if (is_taken_(*run)) continue;
    wave.push_back(*run);
    if (most == 1) break;
    candidates.insert(run->candidate);
    if (wave.size() >= slots_ && wave.size() >= kRunsACandidate * candidates.size()) break;
  }
  return wave;
}

bool Dispatcher::release_if(bool condition, RunId run) {
  if (condition) race_.release(run);
  return condition;
}

}  // namespace qrace
