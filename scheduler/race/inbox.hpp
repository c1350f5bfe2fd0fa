#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "scheduler/race/run_loss.hpp"

namespace qrace {

/// The side of a race that depends on timing: which runs are handed out, and which losses wait to be counted.
class Inbox {
 public:
  explicit Inbox(std::uint32_t candidates) : trays_(candidates) {}

  /// Marks the run as handed out. False if it was already, or if its loss has arrived.
  bool claim(RunId run) {
    Cell* cell = unfilled(run);
    return cell != nullptr && !std::exchange(cell->claimed, true);
  }

  void release(RunId run) {
    if (Cell* cell = unfilled(run)) cell->claimed = false;
  }

  /// False if the run's loss has arrived before.
  bool put(RunId run, RunLoss loss) {
    Cell* cell = unfilled(run);
    if (cell != nullptr) *cell = {.loss = loss.value, .interval = loss.interval, .filled = true};
    return cell != nullptr;
  }

  /// Gives up the loss of the candidate's next instance, if it has arrived.
  std::optional<RunLoss> take(std::uint32_t candidate) {
    Slots& tray = trays_[candidate];
    const auto position = tray.taken - tray.first;
    if (position == tray.cells.size() || !tray.cells[position].filled) return std::nullopt;
    const RunLoss loss(tray.cells[position].loss, tray.cells[position].interval);
    if (++tray.taken - tray.first == tray.cells.size()) tray = {.first = tray.taken, .taken = tray.taken};
    return loss;
  }

 private:
  struct Cell {
    double loss = 0;
    bool interval = false;
    bool filled = false;
    bool claimed = false;
  };

  /// One candidate's instances from `first` on. All before `taken` are counted.
  struct Slots {
    std::vector<Cell> cells;
    std::uint32_t first = 0;
    std::uint32_t taken = 0;
  };

  /// Null if the run's loss has arrived.
  Cell* unfilled(RunId run) {
    Slots& tray = trays_[run.candidate];
    if (run.instance < tray.taken) return nullptr;
    const std::size_t position = run.instance - tray.first;
    if (position >= tray.cells.size()) tray.cells.resize(position + 1);
    return tray.cells[position].filled ? nullptr : &tray.cells[position];
  }

  std::vector<Slots> trays_;
};

}  // namespace qrace
