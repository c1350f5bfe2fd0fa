#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <cstdint>
#include <vector>

#include "worker/data/dataset.hpp"
#include "worker/engines/cpu/kernels.hpp"

// How the CPU engine lays values out. Channels come last, padded to whole vectors. The padding holds arbitrary numbers:
// every sum across channels skips it, so it never reaches a real value.
namespace qrace::cpu {

using Buffer = std::vector<float, boost::alignment::aligned_allocator<float, 64>>;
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
  data::Shape shape;
  int pitch = 0;            ///< From one position to the next.
  std::vector<int> extras;  ///< Columns of the table of extras.

  int row_pitch() const { return shape.width * pitch; }
  int grid_size() const { return shape.height * row_pitch(); }
  /// From one event to the next.
  int stride() const { return padded(grid_size() + extras.size()); }

  /// The offsets of `height` × `width` positions that are `step` apart.
  Table positions(int height, int width, int step = 1) const {
    return nested(multiples(height, height > 1 ? step * row_pitch() : 0),
                  multiples(width, width > 1 ? step * pitch : 0));
  }

  /// The offset of each flattened feature.
  Table features() const {
    Table table = nested(positions(shape.height, shape.width), multiples(shape.channels, 1));
    for (std::size_t i = 0; i < extras.size(); ++i) table.push_back(grid_size() + static_cast<std::int32_t>(i));
    return table;
  }
};

}  // namespace qrace::cpu
