#include "scheduler/coordinator/probation.hpp"

#include <algorithm>

#include "common/random.hpp"

namespace qrace {
namespace {

constexpr std::uint32_t kProbes = 16;

}  // namespace

Probation::Probation(std::uint32_t candidates, bool passed) : passed_(passed) {
  // A regular stride could keep one of the grid's axes at one value.
  Random random(candidates);
  for (std::uint32_t i = 0; open_probes_.size() < kProbes; ++i) {
    open_probes_.insert(candidates <= kProbes ? RunId{i % candidates, i / candidates}
                                              : RunId{static_cast<std::uint32_t>(random.below(candidates)), 0});
  }
}

std::vector<Finished> Probation::admit(std::vector<Finished> finished) {
  if (passed_) return finished;
  for (auto& item : finished) {
    passed_ = passed_ || item.result.outcome.ending != Ending::failed;
    open_probes_.erase(item.result.run);
    held_.push_back(std::move(item));
  }
  return passed_ ? std::exchange(held_, {}) : std::vector<Finished>{};
}

std::optional<RunId> Probation::next_probe(const Crew& crew) const {
  if (held_.empty()) return {};
  const auto probe = std::ranges::find_if(open_probes_, [&](RunId run) { return !crew.is_training(run); });
  return probe == open_probes_.end() ? std::nullopt : std::optional(*probe);
}

const Result* Probation::verdict() const {
  return !held_.empty() && open_probes_.empty() ? &held_.front().result : nullptr;
}

}  // namespace qrace
