#pragma once

#include <cstdint>
#include <new>
#include <vector>

#include "common/platform/huge_pages.hpp"
#include "worker/engines/cpu/kernels.hpp"
#include "worker/nn/graph.hpp"

// How the CPU engine lays values out. Channels come last, padded to whole vectors. The padding holds arbitrary numbers:
// every sum across channels skips it, so it never reaches a real value.
namespace qrace::cpu {

/// Starts an array on a line of the cache, and a large one on huge pages.
template <class Value>
struct Aligned {
  using value_type = Value;

  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{count * sizeof(Value) >= platform::kHugePage ? platform::kHugePage : 64};
  }
  Value* allocate(std::size_t count) {
    auto* values = static_cast<Value*>(::operator new(count * sizeof(Value), alignment(count)));
    platform::ask_for_huge_pages(std::as_writable_bytes(std::span(values, count)));
    return values;
  }
  void deallocate(Value* values, std::size_t count) { ::operator delete(values, alignment(count)); }
  bool operator==(const Aligned&) const = default;
};

using Buffer = std::vector<float, Aligned<float>>;
using Table = std::vector<std::int32_t>;

inline void grow(Buffer& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
}

inline int padded(std::size_t count) {
  const std::size_t spare = kernels().lanes - 1;
  return static_cast<int>((count + spare) & ~spare);
}

/// 0, step, 2 × step, …
inline Table multiples(std::size_t count, int step) {
  Table table(count);
  for (std::size_t i = 0; i < count; ++i) table[i] = static_cast<std::int32_t>(i) * step;
  return table;
}

/// Every sum of an outer and an inner offset, with the inner running fastest.
inline Table nested(Offsets outer, Offsets inner) {
  Table table(outer.size() * inner.size());
  auto next = table.begin();
  for (const auto base : outer) {
    for (const auto offset : inner) *next++ = base + offset;
  }
  return table;
}

/// Where the values of one event are, between two layers: a grid, and then the extras that are appended to it.
struct Layout {
  nn::Grid shape;
  int pitch = 0;            ///< From one position to the next.
  std::vector<int> extras;  ///< Columns of the table of extras.

  /// With padded channels and no extras, so that the rows of all events follow each other evenly.
  static Layout plain(const nn::Grid& grid) { return {.shape = grid, .pitch = padded(grid.channels)}; }

  int column_pitch() const { return shape.depth * pitch; }
  int row_pitch() const { return shape.width * column_pitch(); }
  int grid_size() const { return shape.height * row_pitch(); }
  /// From one event to the next.
  int stride() const { return padded(grid_size() + extras.size()); }

  /// The offsets of as many positions as `count` has, so many steps apart.
  Table positions(const nn::Grid& count, int step = 1, int depth_step = 1) const {
    const auto axis = [](int size, int steps, int distance) {
      return multiples(size, size > 1 ? steps * distance : 0);
    };
    return nested(nested(axis(count.height, step, row_pitch()), axis(count.width, step, column_pitch())),
                  axis(count.depth, depth_step, pitch));
  }

  /// The offset of each flattened feature.
  Table features() const {
    Table table = nested(positions(shape), multiples(shape.channels, 1));
    for (std::size_t i = 0; i < extras.size(); ++i) table.push_back(grid_size() + static_cast<std::int32_t>(i));
    return table;
  }

  bool operator==(const Layout&) const = default;
};

}  // namespace qrace::cpu
