#include "worker/nn/extras.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace qrace::nn {
namespace {

/// A sum in several parts, which the compiler can add to at once.
constexpr std::size_t kParts = 8;
using Parts = std::array<float, kParts>;

double total(const Parts& parts) { return std::accumulate(parts.begin(), parts.end(), 0.0); }

}  // namespace

std::span<const float> Extras::of(std::uint32_t event) {
  if (memos_.empty()) prepare();
  Memo& memo = memos_[event % kMostRemembered];
  if (memo.event != event) memo = {event, sum_and_barycentre(event)};
  const std::size_t scalars = data_.layout.scalars;
  std::ranges::copy(data_.scalars.subspan(event * scalars, scalars), row_.data());
  std::ranges::copy(memo.values, &row_[scalars]);
  return row_;
}

void Extras::prepare() {
  memos_.resize(std::min(count_events(data_), kMostRemembered));
  row_.resize(extra_columns(data_.layout));
  const auto [height, width, channels] = data_.layout.shape;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      along_width_.insert(along_width_.end(), channels, static_cast<float>(x - 0.5 * (width - 1)));
      along_height_.insert(along_height_.end(), channels, static_cast<float>(y - 0.5 * (height - 1)));
    }
  }
}

std::array<float, 3> Extras::sum_and_barycentre(std::uint32_t event) const {
  const data::DataLayout& layout = data_.layout;
  const auto cells = data_.cells.subspan(event * layout.shape.cells(), layout.shape.cells());
  Parts sum{};
  Parts mass{};
  Parts width_moment{};
  Parts height_moment{};
  const auto add = [&](std::size_t cell, std::size_t part) {
    // Negative cells, which noise leaves, weigh nothing: the barycentre then always lies inside the grid.
    const float positive = 0.5F * (cells[cell] + std::abs(cells[cell]));
    sum[part] += cells[cell];
    mass[part] += positive;
    width_moment[part] += positive * along_width_[cell];
    height_moment[part] += positive * along_height_[cell];
  };
  std::size_t first = 0;
  for (; first + kParts <= cells.size(); first += kParts) {
    for (std::size_t part = 0; part < kParts; ++part) add(first + part, part);
  }
  for (; first < cells.size(); ++first) add(first, 0);

  const double gain = total(mass) > 0 ? 1 / total(mass) : 0;
  return {static_cast<float>(total(sum)), static_cast<float>(total(width_moment) * gain),
          static_cast<float>(total(height_moment) * gain)};
}

std::vector<float> extras_table(const data::Dataset& data) {
  Extras extras(data);
  std::vector<float> table;
  for (std::uint32_t event = 0; event < count_events(data); ++event) {
    std::ranges::copy(extras.of(event), std::back_inserter(table));
  }
  return table;
}

}  // namespace qrace::nn
