#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "common/run.hpp"

namespace qrace {

/// The side of a race that depends on timing: which runs are handed out, and which losses wait to be counted.
class Inbox {
 public:
  explicit Inbox(std::uint32_t candidates) : trays_(candidates) {}

  /// Marks the run as handed out. False if it was already, or if its loss has arrived.
  bool claim(RunId run) {
    Slot* slot = unfilled(run);
    return slot != nullptr && !std::exchange(slot->claimed, true);
  }

  void release(RunId run) {
    if (Slot* slot = unfilled(run)) slot->claimed = false;
  }

  /// False if the run's loss has arrived before.
  bool put(RunId run, double loss) {
    Slot* slot = unfilled(run);
    if (slot != nullptr) *slot = {.loss = loss, .filled = true};
    return slot != nullptr;
  }

  /// Gives up the loss of the candidate's next instance, if it has arrived.
  std::optional<double> take(std::uint32_t candidate) {
    Tray& tray = trays_[candidate];
    const auto position = tray.taken - tray.first;
    if (position == tray.slots.size() || !tray.slots[position].filled) return std::nullopt;
    const double loss = tray.slots[position].loss;
    if (++tray.taken - tray.first == tray.slots.size()) tray = {.first = tray.taken, .taken = tray.taken};
    return loss;
  }

 private:
  struct Slot {
    double loss = 0;
    bool filled = false;
    bool claimed = false;
  };

  /// One candidate's instances from `first` on. All before `taken` are counted.
  struct Tray {
    std::vector<Slot> slots;
    std::uint32_t first = 0;
    std::uint32_t taken = 0;
  };

  /// Null if the run's loss has arrived.
  Slot* unfilled(RunId run) {
    Tray& tray = trays_[run.candidate];
    if (run.instance < tray.taken) return nullptr;
    const std::size_t position = run.instance - tray.first;
    if (position >= tray.slots.size()) tray.slots.resize(position + 1);
    return tray.slots[position].filled ? nullptr : &tray.slots[position];
  }

  std::vector<Tray> trays_;
};

}  // namespace qrace
