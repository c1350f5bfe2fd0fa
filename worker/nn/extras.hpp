#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.hpp"

// The extras of an event are what a network can append to its flattened features: the data's scalars, the sum of the
// cells, and their barycentre along the width and the height, in cells from the centre.
namespace qrace::nn {

inline int sum_column(const data::DataLayout& data) { return data.scalars; }
inline int barycentre_column(const data::DataLayout& data) { return data.scalars + 1; }
inline int extra_columns(const data::DataLayout& data) { return data.scalars + 3; }

/// The table of extras. Every trainer has one, so it stays small however many the events: the scalars are read from the
/// data, and the rest is worked out when first asked for and remembered for a limited number of events.
class Extras {
 public:
  static constexpr std::size_t kMostRemembered = 1 << 18;

  explicit Extras(const data::Dataset& data) : data_(data) {}

  /// The row lasts until the next call.
  std::span<const float> of(std::uint32_t event);

 private:
  struct Memo {
    std::uint32_t event = UINT32_MAX;
    std::array<float, 3> values{};
  };

  void prepare();
  std::array<float, 3> sum_and_barycentre(std::uint32_t event) const;

  const data::Dataset& data_;
  std::vector<Memo> memos_;  ///< An event's place is its number modulo kMostRemembered.
  std::vector<float> row_;
  // The coordinates of each cell.
  std::vector<float> along_width_;
  std::vector<float> along_height_;
};

inline std::size_t count_events(const data::Dataset& data) { return data.cells.size() / data.layout.shape.cells(); }

/// The extras of all events, as [event][column], for a device that holds the data.
std::vector<float> extras_table(const data::Dataset& data);

}  // namespace qrace::nn
