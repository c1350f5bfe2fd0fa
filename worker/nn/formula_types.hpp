#pragma once

// The types and constants of formulas-inl.hpp. GPU kernels include this file, so it includes nothing.
namespace qrace::nn {

/// `identity` stands where a layer has no activation, and users cannot name it.
enum class Activation { relu, leaky_relu, prelu, elu, gelu, tanh, sigmoid, silu, identity };

inline constexpr double kLeakySlope = 0.01;
inline constexpr float kFirstPreluSlope = 0.25F;

/// False where it may fall before it rises. The others commute with pooling, and their derivative follows from their
/// value alone.
constexpr bool never_falls(Activation activation) {
  return activation != Activation::prelu && activation != Activation::gelu && activation != Activation::silu;
}

/// What a network does to each cell ahead of its unit. Both keep the sign.
enum class CellScaling { none, log, sqrt };

// PyTorch's defaults: what a normalisation adds to the variance, and the share of a batch in the running statistics.
inline constexpr double kNormEpsilon = 1e-5;
inline constexpr double kNormMomentum = 0.1;

/// The formula that moves a weight. The three Adams share one, and differ in their Steps.
enum class UpdateRule { sgd, rmsprop, adadelta, adam };

/// How much of its mean square each rule keeps from step to step. These are PyTorch's defaults.
inline constexpr double kRmspropMemory = 0.99;
inline constexpr double kAdadeltaMemory = 0.9;
inline constexpr double kAdamMemory = 0.999;

/// The numbers that the update of one instance needs at one step. The host works them out ahead, so a device keeps no
/// count of steps.
template <class Value>
struct Step {
  Value rate;
  Value momentum;
  Value l2;           ///< Weight decay that joins the gradient.
  Value shrink;       ///< Weight decay as a factor on the weight.
  Value direct_rate;  ///< NAdam's rate for the gradient itself.
  Value correction;   ///< Adam's factor on the root mean square, for its start at zero.
};

}  // namespace qrace::nn
