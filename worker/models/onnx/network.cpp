#include "worker/models/onnx/network.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace qrace::onnx_writer {
namespace {

using Kind = nn::Layer::Kind;

/// [event][channel] for a grid of one position, and otherwise [event][channel]([depth])[height][width].
struct Tensor {
  Value value;
  nn::Grid grid;
};

class NetworkWriter {
 public:
  NetworkWriter(Builder& graph, const nn::Network& network)
      : graph_(graph), network_(network), architecture_(network.architecture) {}

  Value write(const Value& cells, const Value& extras) {
    const auto& scaling = network_.scaling;
    const Value scaled = scale_cells(graph_, cells, architecture_.cell_scaling, architecture_.log_offset);
    tensors_.push_back(settled(in_units(scaled, scaling.cells, {architecture_.input.channels, 1, 1}),
                               architecture_.grid_of(nn::kCells)));
    if (architecture_.has(Kind::append)) extras_ = in_units(extras, scaling.extras, {std::ssize(scaling.extras)});
    for (const auto& layer : architecture_.layers) tensors_.push_back({activate(layer, operate(layer)), layer.out});

    Value outputs = flat(tensors_.back());
    if (!scaling.outputs.empty()) {
      const Wholes shape{std::ssize(scaling.outputs)};
      outputs = graph_.apply("Mul", {outputs, of_units(scaling.outputs, &nn::Unit::size, shape)});
      outputs = graph_.apply("Add", {outputs, of_units(scaling.outputs, &nn::Unit::offset, shape)});
    }
    return architecture_.log_targets ? graph_.apply("Exp", {outputs}) : outputs;
  }

 private:
  template <class Part>
  Value of_units(const std::vector<nn::Unit>& units, Part part, const Wholes& shape) {
    std::vector<float> values(units.size());
    std::ranges::transform(units, values.begin(), part);
    return graph_.floats(values, shape);
  }

  Value in_units(const Value& value, const std::vector<nn::Unit>& units, const Wholes& shape) {
    const Value centred = graph_.apply("Sub", {value, of_units(units, &nn::Unit::offset, shape)});
    return graph_.apply("Mul", {centred, of_units(units, &nn::Unit::gain, shape)});
  }

  /// One number for each axis of the positions.
  Wholes along_axes(int depth, int height, int width) const {
    return architecture_.is_volume ? Wholes{depth, height, width} : Wholes{height, width};
  }

  Wholes full_shape(nn::Grid grid) const {
    auto shape = along_axes(grid.depth, grid.height, grid.width);
    shape.insert(shape.begin(), grid.channels);
    return shape;
  }

  Wholes shape_of(nn::Grid grid) const { return grid.positions() == 1 ? Wholes{grid.channels} : full_shape(grid); }

  Tensor settled(const Value& value, nn::Grid grid) { return {graph_.reshape(value, shape_of(grid)), grid}; }

  /// In the order of nn::Grid.
  Value flat(const Tensor& tensor) {
    if (tensor.grid.positions() == 1) return tensor.value;
    const auto order = architecture_.is_volume ? Wholes{0, 3, 4, 2, 1} : Wholes{0, 2, 3, 1};
    return graph_.apply("Flatten", {graph_.apply("Transpose", {tensor.value}, {{"perm", order}})});
  }

  std::span<const float> weights(std::size_t first, std::size_t count) const {
    return std::span(network_.weights).subspan(first, count);
  }

  Value list(std::size_t first, std::size_t count) {
    return graph_.floats(weights(first, count), {static_cast<std::int64_t>(count)});
  }

  Value biases(const nn::Layer& layer) {
    if (layer.bias) return list(layer.first_bias(), layer.units());
    return graph_.floats(std::vector<float>(layer.units()), {layer.out.channels});
  }

  /// One weight for each channel, in a shape that spreads over the positions.
  Value by_channel(std::size_t first, nn::Grid grid) {
    Wholes shape(shape_of(grid).size(), 1);
    shape[0] = grid.channels;
    return graph_.floats(weights(first, grid.channels), shape);
  }

  /// ONNX's are [unit][channel][depth][row][column].
  Value kernel(const nn::Layer& layer) {
    const auto own = weights(layer.first_weight, layer.units() * layer.fan_in());
    const std::size_t channels = layer.in.channels;
    const std::size_t area = static_cast<std::size_t>(layer.size) * layer.size;
    std::vector<float> values(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      const std::size_t place = i % layer.fan_in() / channels;
      const std::size_t plane =
          (i / layer.fan_in() * channels + i % channels) * layer.depth_size + place % layer.depth_size;
      values[plane * area + place / layer.depth_size] = own[i];
    }
    auto shape = along_axes(layer.depth_size, layer.size, layer.size);
    shape.insert(shape.begin(), {layer.out.channels, layer.in.channels});
    return graph_.floats(values, shape);
  }

  /// An operation that needs the axes of the positions, even where there is one.
  Value on_grid(const nn::Layer& layer, const char* operation, std::vector<Value> inputs,
                const std::vector<Attribute>& attributes = {}) {
    if (layer.in.positions() == 1) inputs[0] = graph_.reshape(inputs[0], full_shape(layer.in));
    const Value value = graph_.apply(operation, inputs, attributes);
    return layer.out.positions() == 1 ? graph_.apply("Flatten", {value}) : value;
  }

  Value on_windows(const nn::Layer& layer, const char* operation, const std::vector<Value>& inputs) {
    const auto before = along_axes(layer.depth_padding, layer.padding, layer.padding);
    auto pads = before;
    pads.insert(pads.end(), before.begin(), before.end());
    return on_grid(layer, operation, inputs,
                   {{"kernel_shape", along_axes(layer.depth_size, layer.size, layer.size)},
                    {"strides", along_axes(layer.depth_stride, layer.stride, layer.stride)},
                    {"pads", pads}});
  }

  Value layer_norm(const nn::Layer& layer, const Value& x) {
    Wholes axes(shape_of(layer.in).size());
    std::iota(axes.begin(), axes.end(), 1);
    const auto mean = [&](const Value& value) { return graph_.apply("ReduceMean", {value}, {{"axes", axes}}); };
    const Value centred = graph_.apply("Sub", {x, mean(x)});
    const Value variance = mean(graph_.apply("Mul", {centred, centred}));
    const Value spread = graph_.apply("Sqrt", {graph_.apply("Add", {variance, graph_.number(nn::kNormEpsilon)})});
    const Value scaled =
        graph_.apply("Mul", {graph_.apply("Div", {centred, spread}), by_channel(layer.first_weight, layer.out)});
    return layer.bias ? graph_.apply("Add", {scaled, by_channel(layer.first_bias(), layer.out)}) : scaled;
  }

  Value operate(const nn::Layer& layer) {
    const Tensor& in = tensors_[layer.input + 1];
    const std::size_t units = layer.units();
    switch (layer.kind) {
      case Kind::conv:
        return on_windows(layer, "Conv", {in.value, kernel(layer), biases(layer)});
      case Kind::pool:
        return on_windows(layer, "MaxPool", {in.value});
      case Kind::avg_pool:
        return on_windows(layer, "AveragePool", {in.value});
      case Kind::global_pool:
        return on_grid(layer, "GlobalMaxPool", {in.value});
      case Kind::global_avg_pool:
        return on_grid(layer, "GlobalAveragePool", {in.value});
      case Kind::dense: {
        const Value matrix = graph_.floats(weights(layer.first_weight, units * layer.fan_in()),
                                           {layer.out.channels, static_cast<std::int64_t>(layer.fan_in())});
        return graph_.apply("Gemm", {flat(in), matrix, biases(layer)}, {{"transB", 1}});
      }
      case Kind::append: {
        const Value columns = graph_.wholes({layer.extras.begin(), layer.extras.end()});
        return graph_.apply("Concat", {flat(in), graph_.apply("Gather", {extras_, columns}, {{"axis", 1}})},
                            {{"axis", 1}});
      }
      case Kind::batch_norm: {
        const std::size_t means = architecture_.weight_count() + layer.first_statistic;
        return graph_.apply(
            "BatchNormalization",
            {in.value, list(layer.first_weight, units), biases(layer), list(means, units), list(means + units, units)},
            {{"epsilon", static_cast<float>(nn::kNormEpsilon)}});
      }
      case Kind::layer_norm:
        return layer_norm(layer, in.value);
      case Kind::add:
        return graph_.apply("Add", {in.value, tensors_[layer.shortcut + 1].value});
      case Kind::dropout:
        break;
    }
    return in.value;
  }

  Value activate(const nn::Layer& layer, const Value& x) {
    switch (layer.activation) {
      case nn::Activation::relu:
        return graph_.apply("Relu", {x});
      case nn::Activation::leaky_relu:
        return graph_.apply("LeakyRelu", {x}, {{"alpha", static_cast<float>(nn::kLeakySlope)}});
      case nn::Activation::prelu:
        return graph_.apply("PRelu", {x, by_channel(layer.first_slope(), layer.out)});
      case nn::Activation::elu:
        return graph_.apply("Elu", {x});
      case nn::Activation::gelu: {
        const Value erf = graph_.apply("Erf", {graph_.apply("Div", {x, graph_.number(std::numbers::sqrt2)})});
        const Value twice = graph_.apply("Mul", {x, graph_.apply("Add", {erf, graph_.number(1)})});
        return graph_.apply("Mul", {twice, graph_.number(0.5)});
      }
      case nn::Activation::tanh:
        return graph_.apply("Tanh", {x});
      case nn::Activation::sigmoid:
        return graph_.apply("Sigmoid", {x});
      case nn::Activation::silu:
        return graph_.apply("Mul", {x, graph_.apply("Sigmoid", {x})});
      case nn::Activation::identity:
        break;
    }
    return x;
  }

  Builder& graph_;
  const nn::Network& network_;
  const nn::Architecture& architecture_;
  std::vector<Tensor> tensors_;  ///< The cells, and then the output of each layer.
  Value extras_;
};

/// ONNX has no log1p. The second term restores what rounding takes from 1 + x.
Value log_one_plus(Builder& graph, const Value& x) {
  const Value one = graph.number(1);
  const Value sum = graph.apply("Add", {x, one});
  const Value lost = graph.apply("Sub", {x, graph.apply("Sub", {sum, one})});
  return graph.apply("Add", {graph.apply("Log", {sum}), graph.apply("Div", {lost, sum})});
}

}  // namespace

Value scale_cells(Builder& graph, const Value& cells, nn::CellScaling scaling, double log_offset) {
  if (scaling == nn::CellScaling::none) return cells;
  const Value size = graph.apply("Abs", {cells});
  const Value scaled = scaling == nn::CellScaling::sqrt
                           ? graph.apply("Sqrt", {size})
                           : log_one_plus(graph, graph.apply("Div", {size, graph.number(log_offset)}));
  return graph.apply("Mul", {graph.apply("Sign", {cells}), scaled});
}

Value add_network(Builder& graph, const nn::Network& network, const Value& cells, const Value& extras) {
  return NetworkWriter(graph, network).write(cells, extras);
}

}  // namespace qrace::onnx_writer
