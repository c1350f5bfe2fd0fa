#include "worker/engines/torch/layers.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/expm1.h>
#include <ATen/ops/max_pool2d_with_indices.h>
#include <ATen/ops/max_pool2d_with_indices_backward.h>
#include <ATen/ops/sigmoid.h>
#include <ATen/ops/special_ndtr.h>
#include <ATen/ops/sqrt.h>
#include <ATen/ops/tanh.h>
#include <ATen/ops/where.h>

#include <algorithm>

namespace qrace::libtorch {
namespace {

using at::Tensor;

#include "worker/nn/formulas-inl.hpp"

/// A layer's parts of the weights, or of their gradient. The last two broadcast over the rows of sums.
struct Parts {
  Parts(const nn::Layer& layer, const Tensor& all) {
    const auto part = [&](std::int64_t first, std::int64_t rows, std::int64_t columns) {
      return all.narrow(1, first, rows * columns).view({all.size(0), rows, columns});
    };
    matrix = part(layer.first_weight, layer.units(), layer.fan_in());
    biases = part(layer.first_bias(), 1, layer.biases());
    slopes = part(layer.first_slope(), 1, layer.slopes());
  }

  Tensor matrix;
  Tensor biases;
  Tensor slopes;
};

/// One image for each member and event, as [image][height][width][channel].
Tensor as_images(const Tensor& values, data::Shape shape) {
  return values.reshape({-1, shape.height, shape.width, shape.channels});
}

/// The same in LibTorch's order of axes, without a copy.
Tensor channels_first(const Tensor& values, data::Shape shape) {
  return as_images(values, shape).permute({0, 3, 1, 2});
}
Tensor channels_last(const Tensor& images) { return images.permute({0, 2, 3, 1}); }

/// [member][event and position][row, column and channel]
Tensor patches_of(const nn::Layer& layer, const Tensor& values) {
  return as_images(values, layer.in)
      .unfold(1, layer.size, 1)
      .unfold(2, layer.size, 1)
      .permute({0, 1, 2, 4, 5, 3})
      .reshape({values.size(0), -1, static_cast<std::int64_t>(layer.fan_in())});
}

/// Adds the gradients of overlapping patches up.
Tensor fold_patches(const nn::Layer& layer, const Tensor& gradient) {
  const Tensor patches =
      gradient.view({-1, layer.out.height, layer.out.width, layer.size, layer.size, layer.in.channels});
  Tensor images = patches.new_zeros({patches.size(0), layer.in.height, layer.in.width, layer.in.channels});
  for (int row = 0; row < layer.size; ++row) {
    for (int column = 0; column < layer.size; ++column) {
      images.narrow(1, row, layer.out.height)
          .narrow(2, column, layer.out.width)
          .add_(patches.select(3, row).select(3, column));
    }
  }
  return images;
}

/// The activation that ends the numbered layer. One that commutes with the pooling after it waits for that, which
/// leaves it fewer values.
nn::Activation activation_after(const nn::Architecture& architecture, std::size_t number) {
  const auto& layers = architecture.layers;
  const auto waits = [&](std::size_t i) {
    return i + 1 < layers.size() && layers[i + 1].kind == nn::Layer::Kind::pool &&
           nn::never_falls(layers[i].activation);
  };
  if (number > 0 && waits(number - 1)) return layers[number - 1].activation;
  return waits(number) ? nn::Activation::identity : layers[number].activation;
}

Trace forward_weighted(const nn::Layer& layer, const Parts& parts, const Tensor& values) {
  Trace trace{.in = layer.kind == nn::Layer::Kind::conv ? patches_of(layer, values) : values};
  trace.sums = at::bmm(trace.in, parts.matrix.transpose(1, 2));
  if (layer.biases() > 0) trace.sums.add_(parts.biases);
  return trace;
}

Trace forward_pool(const nn::Layer& layer, const Tensor& values) {
  Trace trace{.in = channels_first(values, layer.in)};
  std::tie(trace.sums, trace.places) = at::max_pool2d_with_indices(trace.in, layer.size, layer.stride);
  trace.sums = channels_last(trace.sums);
  return trace;
}

/// Fills a layer's `gradients`, from those at its outputs and at its sums.
void backward_weighted(const nn::Layer& layer, const Trace& trace, const Tensor& at_out, const Tensor& at_sums,
                       const Parts& gradients) {
  gradients.matrix.copy_(at::bmm(at_sums.transpose(1, 2), trace.in));
  if (layer.biases() > 0) gradients.biases.copy_(at_sums.sum(1, true));
  if (layer.slopes() > 0) gradients.slopes.copy_(slope_gradient(at_out, trace.sums).sum(1, true));
}

}  // namespace

std::vector<Trace> forward(const nn::Architecture& architecture, const Tensor& weights, Tensor values,
                           const Tensor& extras) {
  const std::int64_t members = values.size(0);
  const std::int64_t events = values.size(1);
  std::vector<Trace> traces;
  for (const nn::Layer& layer : architecture.layers) {
    if (layer.kind == nn::Layer::Kind::append) {
      const auto count = static_cast<std::int64_t>(layer.extras.size());
      traces.push_back({.out = at::cat({values, extras.narrow(2, layer.extras.front(), count)}, 2)});
    } else {
      const Parts parts(layer, weights);
      Trace trace =
          layer.kind == nn::Layer::Kind::pool ? forward_pool(layer, values) : forward_weighted(layer, parts, values);
      trace.out = nn::with_constant<nn::Activation::identity>(
          activation_after(architecture, traces.size()),
          [&](auto kind) { return activated<kind()>(trace.sums, parts.slopes); });
      traces.push_back(std::move(trace));
    }
    values = traces.back().out.reshape({members, events, -1});
  }
  traces.push_back({.out = values});
  return traces;
}

Tensor backward(const nn::Architecture& architecture, const Tensor& weights, const std::vector<Trace>& traces,
                Tensor gradient) {
  const std::int64_t members = gradient.size(0);
  const std::int64_t events = gradient.size(1);
  Tensor result = weights.new_empty(weights.sizes());
  for (std::size_t i = architecture.layers.size(); i-- > 0;) {
    const nn::Layer& layer = architecture.layers[i];
    const Trace& trace = traces[i];
    if (layer.kind == nn::Layer::Kind::append) {
      gradient = gradient.narrow(2, 0, static_cast<std::int64_t>(layer.in.cells()));
      continue;
    }
    const Parts parts(layer, weights);
    const Tensor at_out = gradient.reshape(trace.sums.sizes());
    const Tensor at_sums = nn::with_constant<nn::Activation::identity>(
        activation_after(architecture, i),
        [&](auto kind) { return input_gradient<kind()>(at_out, trace.sums, trace.out, parts.slopes); });
    if (layer.kind == nn::Layer::Kind::pool) {
      gradient = channels_last(at::max_pool2d_with_indices_backward(
          channels_first(at_sums, layer.out), trace.in, layer.size, layer.stride, 0, 1, false, trace.places));
    } else {
      backward_weighted(layer, trace, at_out, at_sums, Parts(layer, result));
      if (layer.first_weight == 0) break;  // Nothing below needs a gradient.
      gradient = at::bmm(at_sums, parts.matrix);
      if (layer.kind == nn::Layer::Kind::conv) gradient = fold_patches(layer, gradient);
    }
    gradient = gradient.reshape({members, events, -1});
  }
  return result;
}

void update(nn::UpdateRule rule, const Tensor& steps, const Tensor& gradient, const Parameters& parameters) {
  const auto field = [&](int number) { return steps.narrow(1, number, 1); };
  const nn::Step<Tensor> step{field(0), field(1), field(2), field(3), field(4), field(5)};
  Parameters next = parameters;
  nn::with_constant<nn::UpdateRule::adam>(rule, [&](auto kind) {
    update_weight<kind()>(step, gradient, next.weights, next.first_moment, next.second_moment);
  });
  parameters.weights.copy_(next.weights);
  parameters.first_moment.copy_(next.first_moment);
  parameters.second_moment.copy_(next.second_moment);
}

Footprint footprint(const nn::Architecture& architecture) {
  // In copies of the weights, and of the widest tensor: what is kept, and what formulas hold while they are worked out.
  constexpr std::size_t kWeightCopies = 12;
  constexpr std::size_t kWidestCopies = 5;
  std::size_t widest = architecture.input.cells();
  std::size_t traced = widest;
  for (const nn::Layer& layer : architecture.layers) {
    const std::size_t patches = layer.units() > 0 ? layer.out.cells() / layer.units() * layer.fan_in() : 0;
    widest = std::max({widest, layer.out.cells(), patches});
    // The place of a pooling's winner takes two floats.
    traced += patches + (layer.kind == nn::Layer::Kind::pool ? 4 : 2) * layer.out.cells();
  }
  return {sizeof(float) * kWeightCopies * architecture.weight_count(),
          sizeof(float) * (traced + kWidestCopies * widest), widest};
}

}  // namespace qrace::libtorch
