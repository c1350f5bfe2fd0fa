// The activations and the optimisers' updates, written once for every engine.
//
// An engine includes this file inside its own namespace, after activation.hpp and optimizer.hpp. There is no include
// guard, since Highway must compile it once for each instruction set. `Value` is the engine's array of floats, with
// arithmetic, comparisons, `where`, `sqrt`, `exp`, `expm1`, `tanh`, `sigmoid` and `special_ndtr` (the normal
// distribution function), as LibTorch names them.

/// `slope` matters to PReLU alone. A NaN stays a NaN.
template <Activation Kind, class Value>
[[gnu::always_inline]] inline Value activated(const Value& x, const Value& slope) {
  if constexpr (Kind == Activation::relu) return where(x < 0.0, 0.0, x);
  if constexpr (Kind == Activation::leaky_relu) return where(x < 0.0, kLeakySlope * x, x);
  if constexpr (Kind == Activation::prelu) return where(x < 0.0, slope * x, x);
  if constexpr (Kind == Activation::elu) return where(x < 0.0, expm1(x), x);
  if constexpr (Kind == Activation::gelu) return x * special_ndtr(x);
  if constexpr (Kind == Activation::tanh) return tanh(x);
  if constexpr (Kind == Activation::sigmoid) return sigmoid(x);
  return x;
}

/// The gradient at the input `x`, from that at the output `y`. An activation that never falls does not read `x`.
template <Activation Kind, class Value>
[[gnu::always_inline]] inline Value input_gradient(const Value& gradient, const Value& x, const Value& y,
                                                   const Value& slope) {
  constexpr double kNormalPeak = 0.3989422804014327;
  if constexpr (Kind == Activation::relu) return where(y > 0.0, gradient, 0.0);
  if constexpr (Kind == Activation::leaky_relu) return where(y > 0.0, gradient, kLeakySlope * gradient);
  if constexpr (Kind == Activation::prelu) return where(x > 0.0, gradient, slope * gradient);
  if constexpr (Kind == Activation::elu) return where(y > 0.0, gradient, (y + 1.0) * gradient);
  if constexpr (Kind == Activation::gelu) return (special_ndtr(x) + kNormalPeak * x * exp(-0.5 * x * x)) * gradient;
  if constexpr (Kind == Activation::tanh) return (1.0 - y * y) * gradient;
  if constexpr (Kind == Activation::sigmoid) return y * (1.0 - y) * gradient;
  return gradient;
}

/// What one value adds to the gradient of its PReLU slope.
template <class Value>
[[gnu::always_inline]] inline Value slope_gradient(const Value& gradient, const Value& x) {
  return where(x < 0.0, x * gradient, 0.0);
}

/// One step of PyTorch's optimiser of that name. `trend` and `square` are its state, and start at zero.
template <UpdateRule Rule, class Value>
[[gnu::always_inline]] inline void update_weight(const Step<Value>& step, const Value& loss_gradient, Value& weight,
                                                 Value& trend, Value& square) {
  const Value gradient = loss_gradient + step.l2 * weight;
  if constexpr (Rule == UpdateRule::sgd) {
    trend = step.momentum * trend + gradient;
    weight = weight - step.rate * trend;
  } else if constexpr (Rule == UpdateRule::rmsprop) {
    square = kRmspropMemory * square + (1 - kRmspropMemory) * gradient * gradient;
    trend = step.momentum * trend + gradient / (sqrt(square) + 1e-8);
    weight = weight - step.rate * trend;
  } else if constexpr (Rule == UpdateRule::adadelta) {
    square = kAdadeltaMemory * square + (1 - kAdadeltaMemory) * gradient * gradient;
    const Value change = sqrt((trend + 1e-6) / (square + 1e-6)) * gradient;
    trend = kAdadeltaMemory * trend + (1 - kAdadeltaMemory) * change * change;
    weight = weight - step.rate * change;
  } else {
    trend = gradient + step.momentum * (trend - gradient);
    square = kAdamMemory * square + (1 - kAdamMemory) * gradient * gradient;
    weight = step.shrink * weight -
             (step.rate * trend + step.direct_rate * gradient) / (step.correction * sqrt(square) + 1e-8);
  }
}
