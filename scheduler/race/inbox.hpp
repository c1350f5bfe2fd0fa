#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "common/run.hpp"

namespace qrace {

/// The side of a race that depends on timing: which runs are handed out, and which losses have arrived.
class Inbox {
 public:
  explicit Inbox(std::uint32_t candidates) : slots_(candidates) {}

  /// Marks the run as handed out. False if it was already, or if its loss has arrived.
  bool claim(RunId run) {
    Slots& slots = reaching(run);
    if (slots.claimed[run.instance]) return false;
    slots.claimed[run.instance] = true;
    return true;
  }

  void release(RunId run) {
    if (!loss(run)) reaching(run).claimed[run.instance] = false;
  }

  /// Takes a loss that is not NaN. False if the run has one already.
  bool put(RunId run, double value) {
    if (loss(run)) return false;
    claim(run);
    slots_[run.candidate].losses[run.instance] = value;
    return true;
  }

  std::optional<double> loss(RunId run) const {
    const auto& losses = slots_[run.candidate].losses;
    if (run.instance >= losses.size() || std::isnan(losses[run.instance])) return std::nullopt;
    return losses[run.instance];
  }

 private:
  struct Slots {
    std::vector<double> losses;  ///< NaN until it arrives.
    std::vector<bool> claimed;
  };

  Slots& reaching(RunId run) {
    Slots& slots = slots_[run.candidate];
    while (slots.losses.size() <= run.instance) {
      slots.losses.push_back(std::numeric_limits<double>::quiet_NaN());
      slots.claimed.push_back(false);
    }
    return slots;
  }

  std::vector<Slots> slots_;
};

}  // namespace qrace
