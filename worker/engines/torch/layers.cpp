#include "worker/engines/torch/layers.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/abs.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/log1p.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/sqrt.h>
#include <ATen/ops/where.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

namespace qrace::libtorch {
namespace {

using at::Tensor;
using Kind = nn::Layer::Kind;

#include "worker/nn/formulas-inl.hpp"

/// 32-bit words for noise.hpp. LibTorch has no unsigned arithmetic, so they are the low halves of 64-bit integers.
struct Words {
  static constexpr std::int64_t kLow = 0xffff'ffff;

  Words operator^(const Words& other) const { return {bits.bitwise_xor(other.bits)}; }
  Words operator>>(int count) const { return {bits.bitwise_right_shift(count)}; }
  Words operator+(unsigned term) const { return {(bits + std::int64_t{term}).bitwise_and(kLow)}; }
  Words operator*(unsigned factor) const { return {(bits * std::int64_t{factor}).bitwise_and(kLow)}; }

  Tensor bits;
};

/// A layer's parts of the weights. The last two broadcast over rows of channels.
struct Parts {
  Tensor matrix;
  Tensor biases;
  Tensor slopes;
};

/// Makes each part a leaf of its own, since the gradient of a slice would be as large as all the weights.
Parts take_parts(const nn::Layer& layer, const Tensor& weights, std::vector<Tensor>& leaves) {
  const auto part = [&](std::int64_t first, std::int64_t rows, std::int64_t columns) {
    if (rows * columns == 0) return Tensor();
    const Tensor view = weights.narrow(1, first, rows * columns).view({weights.size(0), rows, columns});
    return leaves.emplace_back(view.detach().requires_grad_());
  };
  return {part(layer.first_weight, layer.units(), layer.fan_in()), part(layer.first_bias(), 1, layer.biases()),
          part(layer.first_slope(), 1, layer.slopes())};
}

/// [member][event and position][channel]
Tensor as_rows(const Tensor& values, const nn::Grid& grid) {
  return values.reshape({values.size(0), -1, grid.channels});
}

/// [member and event][height][width][depth][channel]
Tensor as_volumes(const Tensor& values, const nn::Grid& grid) {
  return values.reshape({-1, grid.height, grid.width, grid.depth, grid.channels});
}

/// [member][event and position][row, column, depth and channel]
Tensor patches_of(const nn::Layer& layer, const Tensor& values) {
  Tensor volumes = as_volumes(values, layer.in);
  if (const int side = layer.padding, ends = layer.depth_padding; side > 0 || ends > 0) {
    volumes = at::constant_pad_nd(volumes, {0, 0, ends, ends, side, side, side, side});
  }
  volumes = volumes.unfold(1, layer.size, layer.stride).unfold(2, layer.size, layer.stride);
  // A kernel as deep as its input has one place along the depth, and needs no third unfolding.
  const Tensor patches =
      layer.depth_size == volumes.size(3)
          ? volumes.permute({0, 1, 2, 5, 6, 3, 4})
          : volumes.unfold(3, layer.depth_size, layer.depth_stride).permute({0, 1, 2, 3, 5, 6, 7, 4});
  return patches.reshape({values.size(0), -1, static_cast<std::int64_t>(layer.fan_in())});
}

/// Pools across the grid and then along the depth. LibTorch's 3-D pooling would add gradients up in no fixed order.
Tensor pool(const nn::Layer& layer, const Tensor& values) {
  const bool largest = layer.kind == Kind::pool;
  const Tensor images = as_volumes(values, layer.in).flatten(3).permute({0, 3, 1, 2});
  Tensor pooled =
      (largest ? at::max_pool2d(images, layer.size, layer.stride) : at::avg_pool2d(images, layer.size, layer.stride))
          .permute({0, 2, 3, 1});
  if (layer.depth_size == 1 && layer.depth_stride == 1) return pooled;
  const Tensor windows =
      pooled.reshape({-1, layer.in.depth, layer.in.channels}).unfold(1, layer.depth_size, layer.depth_stride);
  return largest ? std::get<0>(windows.max(3)) : windows.mean(3);
}

Tensor global_pool(const nn::Layer& layer, const Tensor& values) {
  const Tensor positions = as_volumes(values, layer.in).flatten(1, 3);
  return layer.kind == Kind::global_pool ? std::get<0>(positions.max(1)) : positions.mean(1);
}

Tensor batch_normalised(const nn::Layer& layer, const Tensor& rows, const Tensor& statistics, bool trains) {
  const std::int64_t channels = layer.in.channels;
  const auto first = static_cast<std::int64_t>(layer.first_statistic);
  const Tensor running_mean = statistics.narrow(1, first, channels).unsqueeze(1);
  const Tensor running_variance = statistics.narrow(1, first + channels, channels).unsqueeze(1);
  if (!trains) return (rows - running_mean) * (running_variance + nn::kNormEpsilon).rsqrt();

  const Tensor mean = rows.mean(1, true);
  const Tensor centred = rows - mean;
  const Tensor variance = centred.square().mean(1, true);
  if (const auto count = static_cast<double>(rows.size(1)); count > 1) {
    const c10::NoGradGuard no_autograd;
    running_mean.lerp_(mean, nn::kNormMomentum);
    running_variance.lerp_(variance * (count / (count - 1)), nn::kNormMomentum);
  }
  return centred * (variance + nn::kNormEpsilon).rsqrt();
}

Tensor layer_normalised(const Tensor& values) {
  const Tensor centred = values - values.mean(2, true);
  return centred * (centred.square().mean(2, true) + nn::kNormEpsilon).rsqrt();
}

Tensor dropped(const nn::Layer& layer, unsigned number, const Tensor& values, const Tensor& keys) {
  const Words draws = nn::dropout_draw(nn::layer_key(Words{keys.unsqueeze(2)}, number),
                                       Words{at::arange(values.size(2), keys.options())});
  const Tensor kept = draws.bits >= std::int64_t{nn::dropout_threshold(layer.rate)};
  return values * (kept.to(at::kFloat) * nn::dropout_gain(layer.rate));
}

Tensor activate(nn::Activation activation, const Tensor& rows, const Tensor& slopes) {
  switch (activation) {
    case nn::Activation::relu:
      return rows.relu();
    case nn::Activation::leaky_relu:
      return at::leaky_relu(rows, nn::kLeakySlope);
    case nn::Activation::prelu:
      return at::where(rows > 0, rows, slopes * rows);
    case nn::Activation::elu:
      return at::elu(rows);
    case nn::Activation::gelu:
      return at::gelu(rows);
    case nn::Activation::tanh:
      return rows.tanh();
    case nn::Activation::sigmoid:
      return rows.sigmoid();
    case nn::Activation::silu:
      return at::silu(rows);
    default:
      return rows;
  }
}

/// The activation that ends the numbered layer. One that commutes with the pooling after it waits for that, which
/// leaves it fewer values.
nn::Activation activation_after(const nn::Architecture& architecture, int number) {
  const auto& layers = architecture.layers;
  const auto waits = [&](int i) {
    return i >= 0 && layers[i].kind != Kind::pool && architecture.only_feeds_next(i) &&
           layers[i + 1].kind == Kind::pool && nn::never_falls(layers[i].activation);
  };
  if (waits(number - 1)) return layers[number - 1].activation;
  return waits(number) ? nn::Activation::identity : layers[number].activation;
}

}  // namespace

Tensor scaled_cells(const nn::Architecture& architecture, const Tensor& cells) {
  return nn::with_constant<nn::CellScaling::sqrt>(
      architecture.cell_scaling, [&](auto kind) { return scaled_cell<kind()>(cells, architecture.log_offset); });
}

Pass forward(const nn::Architecture& architecture, const Tensor& weights, const Tensor& statistics,
             const Inputs& inputs) {
  const c10::AutoGradMode autograd(true);
  Pass pass;
  std::vector<Tensor> values{inputs.cells};  // And then the output of each layer.
  for (int number = 0; number <= architecture.last(); ++number) {
    const nn::Layer& layer = architecture.layers[number];
    const Parts parts = take_parts(layer, weights, pass.parts);
    const Tensor in = values[layer.input + 1];
    Tensor out = in;
    if (layer.is_linear()) {
      out = at::bmm(layer.kind == Kind::conv ? patches_of(layer, in) : in, parts.matrix.transpose(1, 2));
    } else if (layer.is_norm()) {
      out = layer.kind == Kind::batch_norm ? batch_normalised(layer, as_rows(in, layer.in), statistics, inputs.trains)
                                           : as_rows(layer_normalised(in), layer.in);
      out = out * parts.matrix.transpose(1, 2);
    } else if (layer.kind == Kind::pool || layer.kind == Kind::avg_pool) {
      out = pool(layer, in);
    } else if (layer.kind == Kind::global_pool || layer.kind == Kind::global_avg_pool) {
      out = global_pool(layer, in);
    } else if (layer.kind == Kind::append) {
      out = at::cat({in, inputs.extras.narrow(2, layer.extras.front(), std::ssize(layer.extras))}, 2);
    } else if (layer.kind == Kind::add) {
      out = in + values[layer.shortcut + 1];
    } else if (inputs.trains) {
      out = dropped(layer, number, in, inputs.keys);
    }
    out = out.reshape({in.size(0), -1, layer.out.channels});
    if (layer.bias) out = out + parts.biases;
    out = activate(activation_after(architecture, number), out, parts.slopes);
    values.push_back(out.reshape({in.size(0), in.size(1), -1}));
  }
  pass.outputs = values.back();
  return pass;
}

Tensor backward(const Pass& pass, const Tensor& gradient) {
  std::vector<Tensor> parts = torch::autograd::grad({pass.outputs}, pass.parts, {gradient});
  for (Tensor& part : parts) part = part.flatten(1);
  return at::cat(parts, 1);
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
  // In copies of the weights, and of the widest tensor: what is kept, and what operators hold while they work.
  constexpr std::size_t kWeightCopies = 12;
  constexpr std::size_t kWidestCopies = 5;
  std::size_t widest = architecture.input.cells();
  std::size_t kept = widest;
  for (const nn::Layer& layer : architecture.layers) {
    const std::size_t patches = layer.is_linear() ? layer.out.positions() * layer.fan_in() : 0;
    widest = std::max({widest, layer.out.cells(), patches});
    // The place of a pooling's winner takes two floats, as does a draw of dropout.
    kept += patches + (layer.is_linear() ? 2 : 4) * layer.out.cells();
  }
  return {sizeof(float) * kWeightCopies * architecture.weight_count(), sizeof(float) * (kept + kWidestCopies * widest),
          widest};
}

}  // namespace qrace::libtorch
