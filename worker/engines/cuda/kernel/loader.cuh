#pragma once

#include "worker/engines/cuda/kernel/formulas.cuh"
#include "worker/nn/noise.hpp"

// Brings a pass's events from the data set into the block.
namespace qrace::cuda {

struct Event {
  unsigned number;
  unsigned symmetry = 0;  ///< By which augmentation moves its cells.
};

template <const Graph& kGraph>
struct Loader {
  using Threads = EventThreads<kGraph.tiles>;
  static constexpr int kSharers = Threads::kSharers;
  static constexpr int kCells = kGraph.cells.count() * kGraph.cell_channels;

  static INLINE int sharer() { return Threads::sharer(); }

  /// Draws the event's noise for this epoch.
  template <Pass kPass>
  static INLINE Event draw_noise(unsigned number) {
    if constexpr (kPass == Pass::scoring || !kGraph.is_noisy) {
      return {number};
    } else {
      BlockState& state = block_state();
      const unsigned key = nn::event_key(state.run.noise, state.run.epoch, number);
      if (sharer() == 0) state.event_keys[Threads::event()] = key;
      return {number, nn::symmetry_of(nn::Augmentation(kGraph.augmentation), key)};
    }
  }

  /// This thread's event in the pass that starts at `first`. A short pass repeats its last event.
  static INLINE unsigned own_event(const unsigned* events, int first, int end) {
    const int index = first + Threads::event();
    return events[index < end ? index : end - 1];
  }

  static INLINE void prefetch_cells(const Tables& tables, unsigned event) {
    constexpr int kSector = 8;
    for (int cell = sharer() * kSector; cell < kCells; cell += kSharers * kSector) {
      prefetch(tables.cells.get() + Bits(event) * kCells + cell);
    }
  }

  template <Pass kPass>
  static INLINE void load_cells(Memory memory, const Tables& tables, Event event) {
    constexpr View kView = kGraph.input;
    constexpr int kRows = kView.size.count() * kView.channels, kTurns = ceil_div(kRows, kSharers);
    constexpr int kAtOnce = ceil_div(kTurns, ceil_div(kTurns, 16));
    const float* cells = tables.cells.get() + Bits(event.number) * kCells;
    const InputUnit* units = block_state().run.cell_units.get();
    const float log_offset = block_state().run.log_offset;
    float* rows = own_column<kView>(memory);
    // All loads are under way before the first store, which the compiler could not tell from the data.
    NOT_UNROLLED for (int first = sharer(); first < kRows; first += kAtOnce * kSharers) {
      float values[kAtOnce];
      UNROLLED(i, kAtOnce) {
        int cell;
        values[i] = 0;
        if (find_cell(first + i * kSharers, cell)) {
          const InputUnit unit = units[unsigned(cell) % kGraph.unit_count];
          const Real value =
              scaled_cell<nn::CellScaling(kGraph.cell_scaling), Real>(cells[moved(cell, event)], log_offset);
          values[i] = (value.value - unit.offset) * unit.gain;
        }
      }
      UNROLLED(i, kAtOnce)
      if (const int row = first + i * kSharers; row < kRows) rows[row * kTile] = stored<kPass>(values[i]);
    }
  }

  template <Pass kPass, Op kOp>
  static INLINE void load_extras(Memory memory, const Tables& tables, Event event) {
    for (int i = kSharers - 1 - sharer(); i < kOp.units; i += kSharers) {
      float value = 0;
      if constexpr (kOp.first_column >= 0) {
        const InputUnit unit = block_state().run.extra_units.get()[kOp.first_column + i];
        const float* extras = tables.extras.get() + Bits(event.number) * kGraph.extra_columns + kOp.first_column;
        value = extras[i];
        if constexpr (kGraph.augmentation != 0 && kOp.first_column == kGraph.barycentre_column) {
          const nn::Barycentre barycentre = nn::moved_barycentre(event.symmetry, {extras[0], extras[1]});
          value = i == 0 ? barycentre.along_width : barycentre.along_height;
        }
        value = (value - unit.offset) * unit.gain;
      }
      own_column<kOp.out>(memory)[(kOp.first_row + i) * kTile] = stored<kPass>(value);
    }
  }

  static INLINE void load_labels(Memory memory, const Tables& tables, unsigned event) {
    const auto weights = tables.event_weights;
    for (int i = kSharers - 1 - sharer(); i <= kGraph.targets; i += kSharers) {
      memory.at<kGraph.labels>()[i * Threads::kEvents + Threads::event()] =
          i < kGraph.targets ? tables.targets.get()[Bits(event) * kGraph.targets + i]
          : weights.address  ? weights.get()[event]
                             : 1;
    }
  }

 private:
  template <View kView>
  static INLINE float* own_column(Memory memory) {
    return memory.at<kView.buffer>() + Threads::tile() * kView.tile_rows * kTile + lane() % kTile;
  }

  /// The cell of the data that the network sees at `cell`.
  static INLINE int moved(unsigned cell, Event event) {
    if constexpr (kGraph.augmentation == 0) return cell;
    constexpr unsigned kHeight = kGraph.grid_height, kWidth = kGraph.grid_width, kEach = kCells / (kHeight * kWidth);
    return nn::source_position(event.symmetry, cell / kEach / kWidth, cell / kEach % kWidth, kHeight, kWidth) * kEach +
           cell % kEach;
  }

  /// The cell that a row of the input holds. False if it is padding.
  static INLINE bool find_cell(unsigned row, int& cell) {
    constexpr Extent kStored = kGraph.input.size, kGiven = kGraph.cells, kMargin = kGraph.margin;
    constexpr unsigned kChannels = kGraph.input.channels;
    if constexpr (kStored.count() * kChannels == kCells) {
      cell = row;
      return row < kCells;
    } else {
      const unsigned position = row / kChannels;
      const int channel = row % kChannels, x = position % kStored.width - kMargin.width;
      const int y = position / kStored.width % kStored.height - kMargin.height;
      const int z = position / kStored.width / kStored.height - kMargin.depth;
      cell = ((z * kGiven.height + y) * kGiven.width + x) * kGraph.cell_channels + channel;
      return channel < kGraph.cell_channels && is_below(x, kGiven.width) && is_below(y, kGiven.height) &&
             is_below(z, kGiven.depth);
    }
  }
};

}  // namespace qrace::cuda
