#include "worker/engines/cpu/loader.hpp"

#include <algorithm>

namespace qrace::cpu {
namespace {

constexpr std::size_t kEventsAhead = 4;
constexpr std::size_t kFloatsALine = 16;
/// The processor fetches the rest of a longer event by itself.
constexpr std::size_t kMostFloatsAhead = 1024;

}  // namespace

Loader::Loader(const nn::Network& network, engines::Engine& engine)
    : engine_(&engine),
      cell_scaling_(network.architecture.cell_scaling),
      log_offset_(network.architecture.log_offset),
      augmentation_(network.architecture.augmentation),
      extra_units_(network.scaling.extras) {
  const data::Shape input = network.architecture.input;
  for (int position = 0; position < input.height * input.width; ++position) {
    for (const nn::Unit unit : network.scaling.cells) {
      cell_offsets_.push_back(unit.offset);
      cell_gains_.push_back(unit.gain());
    }
  }
  event_.resize(padded(input.cells()));
  for (unsigned key = 0; key < nn::kSymmetries; ++key) {
    const unsigned own = nn::symmetry_of(augmentation_, key);
    if (own == 0 || !sources_[own].empty()) continue;
    Table starts;
    for (int row = 0; row < input.height; ++row) {
      for (int column = 0; column < input.width; ++column) {
        starts.push_back(nn::source_position(own, row, column, input.height, input.width) * input.channels);
      }
    }
    sources_[own] = nested(starts, multiples(input.channels, 1));
  }
}

const float* Loader::prepared(const float* cells, unsigned own_symmetry) {
  if (own_symmetry == 0 && cell_scaling_ == nn::CellScaling::none) return cells;
  if (own_symmetry == 0) {
    std::copy_n(cells, cell_gains_.size(), event_.begin());
  } else {
    std::ranges::transform(sources_[own_symmetry], event_.begin(), [&](auto source) { return cells[source]; });
  }
  if (cell_scaling_ != nn::CellScaling::none) {
    kernels().scale_cells(cell_scaling_, log_offset_, event_.data(), event_.size());
  }
  return event_.data();
}

void Loader::load_cells(engines::Events events, std::span<const std::uint32_t> keys, Signal& signal) {
  const float* cells = engine_->data().cells.data();
  const std::size_t size = cell_gains_.size();
  const std::size_t stride = signal.layout.stride();
  for (std::size_t ahead = 0; ahead < events.size() + kEventsAhead; ++ahead) {
    for (std::size_t at = 0; ahead < events.size() && at < std::min(size, kMostFloatsAhead); at += kFloatsALine) {
      __builtin_prefetch(cells + events[ahead] * size + at, 0, 2);
    }
    if (ahead < kEventsAhead) continue;
    const std::size_t i = ahead - kEventsAhead;
    kernels().rescale(prepared(cells + events[i] * size, symmetry(keys, i)), cell_offsets_.data(), cell_gains_.data(),
                      size, &signal.values[i * stride]);
  }
}

void Loader::load_extras(engines::Events events, std::span<const std::uint32_t> keys, Signal& signal) {
  const Layout& layout = signal.layout;
  const std::size_t stride = layout.stride();
  const int barycentre = nn::barycentre_column(engine_->data().layout);
  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto row = engine_->extras().of(events[i]);
    const nn::Barycentre moved = nn::moved_barycentre(symmetry(keys, i), {row[barycentre], row[barycentre + 1]});
    float* to = &signal.values[i * stride + layout.grid_size()];
    for (const int column : layout.extras) {
      const float value = column < barycentre    ? row[column]
                          : column == barycentre ? moved.along_width
                                                 : moved.along_height;
      *to++ = (value - extra_units_[column].offset) * extra_units_[column].gain();
    }
  }
}

}  // namespace qrace::cpu
