#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "worker/data/dataset.hpp"
#include "worker/nn/activation.hpp"

namespace qrace {
class Settings;
}

namespace qrace::nn {

/// A layer whose shapes are known. Values are ordered as cells are, [height][width][channel], also once flattened.
struct Layer {
  enum class Kind { conv, pool, dense, append };

  Kind kind = Kind::dense;
  data::Shape in;
  data::Shape out;
  int size = 1;  ///< The side of a kernel or of a pooling window.
  int stride = 1;
  Activation activation = Activation::identity;
  std::vector<int> extras;  ///< The columns of the table of extras that `append` adds.
  /// Its weights start here among the network's: a matrix [unit][fan_in], then the biases, then PReLU's slopes.
  std::size_t first_weight = 0;

  /// The channels of a convolution, the width of a dense layer, and otherwise 0.
  std::size_t units() const { return kind == Kind::conv || kind == Kind::dense ? out.channels : 0; }
  /// The inputs of one unit; for a convolution, [row][column][channel].
  std::size_t fan_in() const { return kind == Kind::conv ? data::Shape{size, size, in.channels}.cells() : in.cells(); }
  std::size_t biases() const { return kind == Kind::dense ? units() : 0; }
  std::size_t slopes() const { return activation == Activation::prelu ? units() : 0; }
  std::size_t first_bias() const { return first_weight + units() * fan_in(); }
  std::size_t first_slope() const { return first_bias() + biases(); }
  std::size_t end_weight() const { return first_slope() + slopes(); }

  bool operator==(const Layer&) const = default;
};

/// A network without its weights.
struct Architecture {
  std::string text;  ///< `layers`, in canonical form.
  Activation activation = Activation::relu;
  data::Shape input;
  std::vector<Layer> layers;

  std::size_t weight_count() const { return layers.empty() ? 0 : layers.back().end_weight(); }
  std::size_t outputs() const { return (layers.empty() ? input : layers.back().out).cells(); }

  bool operator==(const Architecture&) const = default;
};

/// What follows the written layers: a linear layer with the data's outputs, or nothing, which leaves the features.
enum class Head { outputs, features };

/// Fits `layers` to the data. Throws a SettingError for the key "layers".
Architecture make_architecture(std::string_view layers, Activation activation, const data::DataLayout& data,
                               Head head = Head::outputs);

/// Reads the keys `layers` and `activation`, and records their canonical form.
Architecture read_architecture(Settings& settings, const data::DataLayout& data, Head head = Head::outputs,
                               const char* default_layers = nullptr, Activation default_activation = Activation::relu);

}  // namespace qrace::nn
