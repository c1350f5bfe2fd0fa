#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "worker/data/dataset.hpp"
#include "worker/nn/activation.hpp"
#include "worker/nn/noise.hpp"

// A network as a graph of operations whose shapes are known. Engines and exporters read this, and never the text.
namespace qrace::nn {

/// The values of one event between two layers, in the order [height][width][depth][channel], also once flattened.
struct Grid {
  int height = 1;
  int width = 1;
  int channels = 1;
  int depth = 1;  ///< Above 1 only in a network with 3-D layers.

  std::size_t positions() const { return static_cast<std::size_t>(height) * width * depth; }
  std::size_t cells() const { return positions() * channels; }
  bool operator==(const Grid&) const = default;
};

/// In place of a layer's number: the scaled cells.
inline constexpr int kCells = -1;

/// One operation, and then its activation.
struct Layer {
  enum class Kind {
    conv,
    pool,  ///< The largest value of each window.
    dense,
    append,  ///< Flattens, and adds extras behind the features.
    avg_pool,
    global_pool,  ///< The largest value of each channel.
    global_avg_pool,
    batch_norm,  ///< Each channel, over the batch and the positions; in prediction, by the running statistics.
    layer_norm,  ///< Each event, over all its values.
    dropout,     ///< In training only.
    add
  };

  Kind kind = Kind::dense;
  int input = kCells;     ///< The earlier layer whose output it reads.
  int shortcut = kCells;  ///< The one whose output `add` adds to that.
  Grid in;
  Grid out;
  // A kernel or a pooling window along the height and the width, and along the depth. Only convolutions pad, with
  // zeros.
  int size = 1;
  int stride = 1;
  int padding = 0;
  int depth_size = 1;
  int depth_stride = 1;
  int depth_padding = 0;
  bool bias = false;
  float rate = 0;  ///< The share of its values that `dropout` sets to zero.
  Activation activation = Activation::identity;
  std::vector<int> extras;  ///< The columns of the table of extras that `append` adds: neighbours, in rising order.
  /// Its weights start here among the network's: a matrix [unit][fan_in], then the biases, then PReLU's slopes. The
  /// matrix of a normalisation is a gain for each channel.
  std::size_t first_weight = 0;
  /// The running means of `batch_norm`, and then its running variances, start here among the network's statistics.
  std::size_t first_statistic = 0;

  bool is_linear() const { return kind == Kind::conv || kind == Kind::dense; }
  bool is_norm() const { return kind == Kind::batch_norm || kind == Kind::layer_norm; }
  /// The values of one channel in a kernel or a pooling window.
  std::size_t window() const { return static_cast<std::size_t>(size) * size * depth_size; }
  /// The rows of its matrix.
  std::size_t units() const { return is_linear() || is_norm() ? out.channels : 0; }
  /// The inputs of one unit; for a convolution, [row][column][depth][channel].
  std::size_t fan_in() const { return kind == Kind::conv ? window() * in.channels : is_norm() ? 1 : in.cells(); }
  std::size_t biases() const { return bias ? units() : 0; }
  std::size_t slopes() const { return activation == Activation::prelu ? out.channels : 0; }
  std::size_t statistics() const { return kind == Kind::batch_norm ? 2 * units() : 0; }
  std::size_t first_bias() const { return first_weight + units() * fan_in(); }
  std::size_t first_slope() const { return first_bias() + biases(); }
  std::size_t end_weight() const { return first_slope() + slopes(); }

  bool operator==(const Layer&) const = default;
};

inline constexpr std::array<std::string_view, 11> kLayerNames{
    "conv",       "pool",       "dense",   "append", "avg_pool", "global_pool", "global_avg_pool",
    "batch_norm", "layer_norm", "dropout", "add"};
inline constexpr std::array<std::string_view, 3> kCellScalingNames{"none", "log", "sqrt"};

/// A network without its weights. Its outputs are those of its last layer.
struct Architecture {
  std::string text;  ///< `layers`, in canonical form.
  Activation activation = Activation::relu;
  data::Shape input;
  bool is_volume = false;  ///< Whether the channels of the input are taken as its depth. That moves no value.
  std::vector<Layer> layers;

  /// Applied to the cells ahead of their units. The extras are those of the cells as they were.
  CellScaling cell_scaling = CellScaling::none;
  float log_offset = 1;
  /// The outputs, in their units, are logarithms: training compares them with those of the targets, and a prediction
  /// is their exponential.
  bool log_targets = false;
  Augmentation augmentation = Augmentation::none;  ///< In training only.

  /// Of the output of the numbered layer, or of kCells.
  Grid grid_of(int layer) const {
    if (layer != kCells) return layers[layer].out;
    return is_volume ? Grid{input.height, input.width, 1, input.channels}
                     : Grid{input.height, input.width, input.channels};
  }
  int last() const { return static_cast<int>(layers.size()) - 1; }
  std::size_t outputs() const { return grid_of(last()).cells(); }
  /// The weights that training descends on.
  std::size_t weight_count() const { return layers.empty() ? 0 : layers.back().end_weight(); }
  /// The running statistics, which follow them in Network::weights.
  std::size_t statistic_count() const {
    return layers.empty() ? 0 : layers.back().first_statistic + layers.back().statistics();
  }

  bool has(Layer::Kind kind) const {
    for (const Layer& layer : layers) {
      if (layer.kind == kind) return true;
    }
    return false;
  }
  /// Whether the next layer, and no other, reads the output of the numbered one. The two can then be fused.
  bool only_feeds_next(int number) const {
    for (int i = number + 1; i <= last(); ++i) {
      const Layer& layer = layers[i];
      if ((layer.input == number) != (i == number + 1)) return false;
      if (layer.kind == Layer::Kind::add && layer.shortcut == number) return false;
    }
    return number < last();
  }
  /// Whether training needs the keys of noise.hpp.
  bool is_noisy() const { return augmentation != Augmentation::none || has(Layer::Kind::dropout); }

  bool operator==(const Architecture&) const = default;
};

/// Appends `layer`, and works out its shapes and the places of its weights. Of `in` and `out`, only the channels of a
/// convolution or a dense layer need be given. Throws an Error whose text follows the layer's name: "needs 5 × 5 …".
void add_layer(Architecture& architecture, Layer layer);

}  // namespace qrace::nn
