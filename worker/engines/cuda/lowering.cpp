#include "worker/engines/cuda/lowering.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "worker/nn/extras.hpp"

namespace qrace::cuda {
namespace {

using Kind = nn::Layer::Kind;

/// A warp holds a line of the kernel's inputs and gradients in registers.
constexpr int kWidestKernel = 11;
/// A winner's number must fit a byte.
constexpr std::size_t kLargestMaxWindow = 256;
constexpr int kLargestFusedPool = 4;
constexpr int kIdentity = static_cast<int>(nn::Activation::identity);

/// The innermost axis of a grid is the kernel's width.
Extent extent_of(bool is_volume, int height, int width, int depth, int outer = 1) {
  return is_volume ? Extent{height, width, depth} : Extent{outer, height, width};
}

Extent extent_of(bool is_volume, nn::Grid grid) { return extent_of(is_volume, grid.height, grid.width, grid.depth); }

/// The cells or the output of a layer, with the extras that were appended to it.
struct Value {
  nn::Grid grid;
  int channels = 0;  ///< With padding.
  int rows = 0;      ///< With the extras.
  bool has_gradient = false;
  int activation = kIdentity;  ///< See GradientTarget.
  int readers = 0;
  int readers_lowered = 0;
  Buffer side;

  int grid_rows() const { return static_cast<int>(grid.positions()) * channels; }
  int tile_rows() const { return round_up(rows, 8); }
};

class Lowering {
 public:
  Lowering(const nn::Architecture& architecture, int tiles)
      : architecture_(architecture), layers_(architecture.layers), tiles_(tiles) {}

  std::optional<LoweredGraph> run(const data::DataLayout& layout, data::Loss loss) {
    if (layers_.empty() || layers_.back().kind != Kind::dense || !find_values()) return {};
    describe_data(layout, loss);
    for (int number = 0; number <= architecture_.last(); ++number) {
      if (number == 1 && fuses_pool()) continue;
      if (!lower_layer(number)) return {};
    }
    for (int number = 0; number < std::ssize(values_); ++number) {
      const Value& value = values_[number];
      if (value.rows < value.tile_rows()) add_append(number, value.rows, value.tile_rows() - value.rows, -1);
    }
    if (ops_.size() > kMostOps) return {};
    lowered_.graph.op_count = static_cast<int>(ops_.size());
    std::ranges::copy(ops_, lowered_.graph.ops);
    return std::move(lowered_);
  }

 private:
  int value_of(int layer) const { return layer == nn::kCells ? 0 : value_numbers_[layer]; }

  int count_readers(int number) const {
    int count = 0;
    for (const nn::Layer& layer : layers_)
      count += (layer.input == number) + (layer.kind == Kind::add && layer.shortcut == number);
    return count;
  }

  bool has_patch_conv() const { return layers_[0].kind == Kind::conv && count_readers(nn::kCells) == 1; }

  bool fuses_pool() const {
    if (!has_patch_conv() || layers_[0].in.depth > 1 || count_readers(0) > 1) return false;
    const nn::Layer& pool = layers_[1];
    return pool.kind == Kind::pool && pool.size > 1 && pool.size == pool.stride && pool.size <= kLargestFusedPool;
  }

  /// False if extras join a value that anything but a dense layer reads.
  bool find_values() {
    const auto is_flat = [](const nn::Layer& layer) { return layer.kind == Kind::dense || layer.kind == Kind::append; };
    const auto needs_grid = [&](const nn::Layer& layer) {
      return (layer.input == nn::kCells && !is_flat(layer)) ||
             (layer.kind == Kind::add && layer.shortcut == nn::kCells);
    };
    const nn::Grid cells = architecture_.grid_of(nn::kCells);
    add_value(cells, has_patch_conv() || std::ranges::none_of(layers_, needs_grid) ? cells.channels
                                                                                   : round_up(cells.channels, 8));
    for (const nn::Layer& layer : layers_) {
      const int input = value_of(layer.input);
      const auto is_appended = [&](int number) { return number != nn::kCells && layers_[number].kind == Kind::append; };
      if (is_appended(layer.input) && !is_flat(layer)) return false;
      if (layer.kind == Kind::append) {
        if (count_readers(layer.input) > 1) return false;
        values_[input].rows += static_cast<int>(layer.extras.size());
        value_numbers_.push_back(input);
        continue;
      }
      bool has_gradient = values_[input].has_gradient || layer.end_weight() > layer.first_weight;
      ++values_[input].readers;
      if (layer.kind == Kind::add) {
        if (is_appended(layer.shortcut)) return false;
        has_gradient |= values_[value_of(layer.shortcut)].has_gradient;
        ++values_[value_of(layer.shortcut)].readers;
      }
      value_numbers_.push_back(static_cast<int>(values_.size()));
      Value& value = add_value(layer.out, round_up(layer.out.channels, 8));
      value.has_gradient = has_gradient;
      if (nn::never_falls(layer.activation)) value.activation = static_cast<int>(layer.activation);
    }
    if (fuses_pool()) values_[value_of(1)].activation = values_[value_of(0)].activation;
    for (const Value& value : values_) lowered_.activation_floats.push_back(tiles_ * value.tile_rows() * kTile);
    return true;
  }

  Value& add_value(nn::Grid grid, int channels) {
    Value& value = values_.emplace_back(Value{.grid = grid, .channels = channels});
    value.rows = value.grid_rows();
    return value;
  }

  void describe_data(const data::DataLayout& layout, data::Loss loss) {
    Graph& graph = lowered_.graph;
    const nn::Grid cells = values_[0].grid;
    graph.tiles = tiles_;
    graph.loss = static_cast<int>(loss);
    graph.targets = layout.targets;
    graph.outputs = static_cast<int>(architecture_.outputs());
    graph.extra_columns = nn::extra_columns(layout);
    graph.barycentre_column = nn::barycentre_column(layout);
    graph.log_targets = architecture_.log_targets;
    graph.cell_scaling = static_cast<int>(architecture_.cell_scaling);
    graph.augmentation = static_cast<int>(architecture_.augmentation);
    graph.is_noisy = architecture_.is_noisy();
    graph.grid_height = cells.height;
    graph.grid_width = cells.width;
    graph.unit_count = architecture_.input.channels;
    graph.cells = extent_of(cells.depth > 1, cells);
    graph.cell_channels = cells.channels;
    graph.input = grid_view(0, cells.depth > 1);
    graph.output = flat_view(value_of(architecture_.last()));
  }

  View grid_view(int number, bool is_volume) const {
    const Value& value = values_[number];
    return {{.offset = number}, tiles_, extent_of(is_volume, value.grid), value.channels, value.tile_rows()};
  }

  View flat_view(int number) const {
    const int rows = values_[number].tile_rows();
    return {{.offset = number}, 1, {.width = tiles_}, rows, tiles_ * rows};
  }

  Buffer add_buffer_like(int number) {
    lowered_.activation_floats.push_back(lowered_.activation_floats[number]);
    return {.offset = static_cast<int>(lowered_.activation_floats.size()) - 1};
  }

  GradientTarget target_of(int number, bool is_flat) {
    Value& value = values_[number];
    if (!value.has_gradient) return {};
    if (value.readers > 1 && !value.side.exists()) value.side = add_buffer_like(number);
    const int reader = value.readers_lowered++;
    return {is_flat ? value.grid_rows() : value.channels, value.activation, reader + 1 < value.readers, reader > 0,
            value.side};
  }

  void add_append(int value, int first_row, int rows, int first_column) {
    ops_.push_back({.kind = append_op,
                    .out = grid_view(value, false),
                    .units = rows,
                    .first_row = first_row,
                    .first_column = first_column});
    lowered_.weight_numbers.emplace_back();
  }

  bool lower_layer(int number) {
    const nn::Layer& layer = layers_[number];
    const int input = value_of(layer.input), output = value_of(number == 0 && fuses_pool() ? 1 : number);
    if (layer.kind == Kind::append) {
      const Value& value = values_[input];
      const auto before = static_cast<int>(layer.in.cells() - value.grid.cells());
      add_append(input, value.grid_rows() + before, static_cast<int>(layer.extras.size()), layer.extras.front());
      return true;
    }
    const bool is_dense = layer.kind == Kind::dense, is_volume = layer.in.depth > 1;
    Op op{.in = is_dense ? flat_view(input) : grid_view(input, is_volume),
          .out = is_dense ? flat_view(output) : grid_view(output, is_volume),
          .kernel = extent_of(is_volume, layer.size, layer.size, layer.depth_size),
          .stride = extent_of(is_volume, layer.stride, layer.stride, layer.depth_stride),
          .padding = extent_of(is_volume, layer.padding, layer.padding, layer.depth_padding, 0),
          .units = layer.out.channels,
          .activation = static_cast<int>(layer.activation),
          .has_bias = layer.biases() > 0,
          .has_slopes = layer.slopes() > 0,
          .has_gains = layer.is_norm(),
          .is_output = number == architecture_.last(),
          .layer = number,
          .rate_bits = std::bit_cast<int>(layer.rate),
          .in_gradient = target_of(input, is_dense)};
    if (!nn::never_falls(layer.activation)) op.pre_activations = add_buffer_like(output);
    if (!set_kind(op, layer)) return false;
    lowered_.weight_numbers.push_back(number_weights(op, layer));
    ops_.push_back(op);
    return true;
  }

  bool set_kind(Op& op, const nn::Layer& layer) {
    switch (layer.kind) {
      case Kind::conv:
      case Kind::dense:
        op.kind = op.layer == 0 && has_patch_conv() ? patch_conv_op : conv_op;
        if (op.kind == patch_conv_op) store_padding(op);
        return op.kind == patch_conv_op || std::max(op.kernel.width, op.stride.width) <= kWidestKernel;
      case Kind::global_pool:
      case Kind::global_avg_pool:
        op.kernel = op.stride = op.in.size;
        [[fallthrough]];
      case Kind::pool:
      case Kind::avg_pool:
        op.kind = layer.kind == Kind::pool || layer.kind == Kind::global_pool ? max_pool_op : mean_pool_op;
        return op.kind == mean_pool_op || static_cast<std::size_t>(op.kernel.count()) <= kLargestMaxWindow;
      case Kind::layer_norm:
        op.kind = layer_norm_op;
        return true;
      case Kind::dropout:
        op.kind = dropout_op;
        return true;
      case Kind::add:
        op.kind = add_op;
        op.shortcut = grid_view(value_of(layer.shortcut), layer.in.depth > 1);
        op.shortcut_gradient = target_of(value_of(layer.shortcut), false);
        return true;
      default:
        return false;
    }
  }

  /// Surrounds the stored cells with the zeros that the first convolution pads them with.
  void store_padding(Op& op) {
    Graph& graph = lowered_.graph;
    Extent& size = op.in.size;
    graph.margin = std::exchange(op.padding, {0, 0, 0});
    size = {size.depth + 2 * graph.margin.depth, size.height + 2 * graph.margin.height,
            size.width + 2 * graph.margin.width};
    // The inputs of a block then lie in different banks of shared memory.
    while ((size.width - op.kernel.width) * op.in.channels % 4 != 0) ++size.width;
    op.in.tile_rows = values_[0].rows = round_up(size.count() * op.in.channels, 8);
    lowered_.activation_floats[0] = tiles_ * op.in.tile_rows * kTile;
    graph.input = op.in;
    if (fuses_pool()) op.pool = layers_[1].size;
  }

  /// The place among a unit's inputs of one input of a block, or kPadding.
  int fan_in_place(const Op& op, const nn::Layer& layer, int block, int input) const {
    if (op.kind == patch_conv_op)
      return 8 * block + input < static_cast<int>(layer.fan_in()) ? 8 * block + input : kPadding;
    const Value& value = values_[value_of(layer.input)];
    const int channels = value.grid.channels, strip = block / op.kernel.width, row = strip % op.in_blocks() * 8 + input;
    if (layer.kind == Kind::conv) {
      return row < channels ? (strip / op.in_blocks() * op.kernel.width + block % op.kernel.width) * channels + row
                            : kPadding;
    }
    if (row >= value.grid_rows())
      return row < value.rows ? static_cast<int>(value.grid.cells()) + row - value.grid_rows() : kPadding;
    return row % value.channels < channels ? row / value.channels * channels + row % value.channels : kPadding;
  }

  std::vector<int> number_weights(const Op& op, const nn::Layer& layer) const {
    std::vector<int> numbers(op.parameter_floats(), kPadding);
    for (int block = 0; block * kBlockFloats < op.weight_floats(); ++block) {
      for (int i = 0; i < kBlockFloats; ++i) {
        const int lane = i / 4, unit = block / op.panel_blocks() * 16 + lane / 4 + 8 * (i % 2);
        const int place = fan_in_place(op, layer, block % op.panel_blocks(), block_input(2 * (lane % 4) + i % 4 / 2));
        if (unit >= op.units || place == kPadding) continue;
        numbers[block * kBlockFloats + 4 * block_slot(lane) + i % 4] =
            static_cast<int>(layer.first_weight + unit * layer.fan_in()) + place;
      }
    }
    int vector = 0;
    const auto add_vector = [&](std::size_t first) {
      int* start = &numbers[op.vector_start(vector++)];
      std::iota(start, start + op.units, static_cast<int>(first));
    };
    if (op.has_bias) add_vector(layer.first_bias());
    if (op.has_slopes) add_vector(layer.first_slope());
    if (op.has_gains) add_vector(layer.first_weight);
    return numbers;
  }

  const nn::Architecture& architecture_;
  const std::vector<nn::Layer>& layers_;
  int tiles_;
  std::vector<Value> values_;
  std::vector<int> value_numbers_;  ///< By layer.
  std::vector<Op> ops_;
  LoweredGraph lowered_;
};

}  // namespace

std::optional<LoweredGraph> lower(const nn::Architecture& architecture, const data::DataLayout& layout, data::Loss loss,
                                  int tiles) {
  return Lowering(architecture, tiles).run(layout, loss);
}

}  // namespace qrace::cuda
