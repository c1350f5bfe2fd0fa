#include "worker/nn/graph.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace qrace::nn {
namespace {

using Kind = Layer::Kind;

// Far above any network that is worth racing, and low enough that the engines can index with 32 bits.
constexpr double kMostWeights = 50'000'000;
constexpr double kMostValues = 4'000'000;

double product(std::initializer_list<int> factors) {
  double result = 1;
  for (const int factor : factors) result *= factor;
  return result;
}

/// A count that may have overflowed any integer.
std::string count_text(double count) {
  return count < 1e18 ? with_commas(static_cast<std::size_t>(count)) : fmt::format("{:.0e}", count);
}

void check_values(const Grid& grid) {
  const double values = product({grid.height, grid.width, grid.depth, grid.channels});
  if (values <= kMostValues) return;
  throw Error("handles {} values an event, and the limit is {}; use fewer channels or cells", count_text(values),
              count_text(kMostValues));
}

Grid slide(const Layer& layer, int channels) {
  const Grid padded{layer.in.height + 2 * layer.padding, layer.in.width + 2 * layer.padding, layer.in.channels,
                    layer.in.depth + 2 * layer.depth_padding};
  if (layer.padding >= layer.size || layer.depth_padding >= layer.depth_size) {
    throw Error("pads by as much as its kernel is wide, or more; use less padding");
  }
  if (layer.size > padded.height || layer.size > padded.width) {
    throw Error("needs {0} × {0} cells and gets {1} × {2}; use smaller kernels or less pooling", layer.size,
                padded.height, padded.width);
  }
  if (layer.depth_size > padded.depth) {
    throw Error("needs a depth of {} cells and gets {}; use smaller kernels, padding or less pooling", layer.depth_size,
                padded.depth);
  }
  check_values(padded);
  return {(padded.height - layer.size) / layer.stride + 1, (padded.width - layer.size) / layer.stride + 1, channels,
          (padded.depth - layer.depth_size) / layer.depth_stride + 1};
}

Grid output_of(const Layer& layer) {
  switch (layer.kind) {
    case Kind::conv:
      return slide(layer, layer.out.channels);
    case Kind::pool:
    case Kind::avg_pool:
      return slide(layer, layer.in.channels);
    case Kind::dense:
      return {.channels = layer.out.channels};
    case Kind::append:
      return {.channels = static_cast<int>(layer.in.cells() + layer.extras.size())};
    case Kind::global_pool:
    case Kind::global_avg_pool:
      return {.channels = layer.in.channels};
    default:
      return layer.in;
  }
}

/// What the `layers` language cannot get wrong, but a model file can.
bool is_well_formed(const Architecture& architecture, const Layer& layer) {
  // An engine may append in place, so the features as they were before are gone.
  int earliest = kCells;
  for (int i = 0; i <= architecture.last(); ++i) {
    if (architecture.layers[i].kind == Kind::append) earliest = i;
  }
  const auto exists = [&](int number) { return number >= earliest && number <= architecture.last(); };
  const bool slides = layer.kind == Kind::conv || layer.kind == Kind::pool || layer.kind == Kind::avg_pool;
  const auto [least, most] = std::minmax({layer.size, layer.stride, layer.depth_size, layer.depth_stride});
  const auto [least_padding, most_padding] = std::minmax({layer.padding, layer.depth_padding});
  const bool has_units = layer.is_linear() || layer.is_norm();
  return exists(layer.input) && (layer.kind != Kind::add || exists(layer.shortcut)) &&
         (layer.kind != Kind::append || layer.input == architecture.last()) && least >= 1 &&
         most <= (slides ? kMostValues : 1) && least_padding >= 0 &&
         most_padding <= (layer.kind == Kind::conv ? kMostValues : 0) && layer.out.channels >= 1 && layer.rate >= 0 &&
         layer.rate < 1 && (layer.is_linear() || layer.bias == layer.is_norm()) &&
         (has_units || layer.kind == Kind::add || layer.activation == Activation::identity);
}

}  // namespace

void add_layer(Architecture& architecture, Layer layer) {
  if (!is_well_formed(architecture, layer)) throw Error("is malformed");
  layer.in = architecture.grid_of(layer.input);
  check_values(layer.in);
  layer.out = output_of(layer);
  check_values(layer.out);
  if (layer.kind == Kind::add && architecture.grid_of(layer.shortcut) != layer.in) {
    throw Error("cannot add grids of different sizes; give the block's convolutions `:same`, and pool outside it");
  }
  layer.first_weight = architecture.weight_count();
  layer.first_statistic = architecture.statistic_count();
  if (const auto weights = static_cast<double>(layer.end_weight()); weights > kMostWeights) {
    throw Error("brings the network to {} parameters, and the limit is {}; use narrower layers or pool more",
                count_text(weights), count_text(kMostWeights));
  }
  architecture.layers.push_back(std::move(layer));
}

}  // namespace qrace::nn
