#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/run.hpp"

namespace qrace {

/// Deals out ranges of instances so that all advance at the same relative pace. One candidate's runs are then as far
/// apart as they can be, and its early results have time to make its later ones needless.
class StrideQueue {
 public:
  void clear() { turns_.clear(); }

  /// Adds the instances from `first` to before `end`.
  void add(std::uint32_t candidate, std::uint32_t first, std::uint32_t end) {
    if (first >= end) return;
    const double stride = 1.0 / (end - first);
    turns_.push_back({.due = stride / 2, .stride = stride, .run = {candidate, first}, .end = end});
    std::ranges::push_heap(turns_, later);
  }

  /// The next run. A range is dropped at its first run that is not `wanted`.
  template <class Predicate>
  std::optional<RunId> next(Predicate wanted) {
    while (!turns_.empty()) {
      std::ranges::pop_heap(turns_, later);
      Turn& turn = turns_.back();
      const RunId run = turn.run;
      const bool is_wanted = wanted(run);
      if (is_wanted && ++turn.run.instance < turn.end) {
        turn.due += turn.stride;
        std::ranges::push_heap(turns_, later);
      } else {
        turns_.pop_back();
      }
      if (is_wanted) return run;
    }
    return std::nullopt;
  }

 private:
  struct Turn {
    double due;
    double stride;
    RunId run;
    std::uint32_t end;
  };

  static constexpr auto later = [](const Turn& a, const Turn& b) {  // NOLINT(readability-identifier-naming)
    return a.due != b.due ? a.due > b.due : a.run > b.run;
  };

  std::vector<Turn> turns_;
};

}  // namespace qrace
