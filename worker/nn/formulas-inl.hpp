// The activations and the optimisers' updates, written once for every engine.
//
// An engine includes this file inside its own namespace, after formula_types.hpp. There is no include
// guard, since Highway must compile it once for each instruction set. `Value` is the engine's array of floats, with
// arithmetic, comparisons, `where`, `sqrt`, `exp`, `expm1`, `tanh`, `sigmoid` and `special_ndtr` (the normal
// distribution function), as LibTorch names them; `scaled_cell` needs `abs` and `log1p` too.

template <nn::CellScaling Kind, class Value>
[[gnu::always_inline]] inline Value scaled_cell(const Value& cell, float log_offset) {
  if constexpr (Kind == nn::CellScaling::none) {
    return cell;
  } else {
    const Value size = Kind == nn::CellScaling::log ? log1p(abs(cell) * (1.0 / log_offset)) : sqrt(abs(cell));
    return where(cell < 0.0, -1.0 * size, size);
  }
}

/// `slope` matters to PReLU alone. A NaN stays a NaN.
template <nn::Activation Kind, class Value>
[[gnu::always_inline]] inline Value activated(const Value& x, const Value& slope) {
  if constexpr (Kind == nn::Activation::relu) return where(x < 0.0, 0.0, x);
  if constexpr (Kind == nn::Activation::leaky_relu) return where(x < 0.0, nn::kLeakySlope * x, x);
  if constexpr (Kind == nn::Activation::prelu) return where(x < 0.0, slope * x, x);
  if constexpr (Kind == nn::Activation::elu) return where(x < 0.0, expm1(x), x);
  if constexpr (Kind == nn::Activation::gelu) return x * special_ndtr(x);
  if constexpr (Kind == nn::Activation::tanh) return tanh(x);
  if constexpr (Kind == nn::Activation::sigmoid) return sigmoid(x);
  if constexpr (Kind == nn::Activation::silu) return x * sigmoid(x);
  return x;
}

/// The gradient at the input `x`, from that at the output `y`. An activation that never falls does not read `x`.
template <nn::Activation Kind, class Value>
[[gnu::always_inline]] inline Value input_gradient(const Value& gradient, const Value& x, const Value& y,
                                                   const Value& slope) {
  constexpr double kNormalPeak = 0.3989422804014327;
  if constexpr (Kind == nn::Activation::relu) return where(y > 0.0, gradient, 0.0);
  if constexpr (Kind == nn::Activation::leaky_relu) return where(y > 0.0, gradient, nn::kLeakySlope * gradient);
  if constexpr (Kind == nn::Activation::prelu) return where(x > 0.0, gradient, slope * gradient);
  if constexpr (Kind == nn::Activation::elu) return where(y > 0.0, gradient, (y + 1.0) * gradient);
  if constexpr (Kind == nn::Activation::gelu) return (special_ndtr(x) + kNormalPeak * x * exp(-0.5 * x * x)) * gradient;
  if constexpr (Kind == nn::Activation::tanh) return (1.0 - y * y) * gradient;
  if constexpr (Kind == nn::Activation::sigmoid) return y * (1.0 - y) * gradient;
  if constexpr (Kind == nn::Activation::silu) return (y + sigmoid(x) * (1.0 - y)) * gradient;
  return gradient;
}

/// What one value adds to the gradient of its PReLU slope.
template <class Value>
[[gnu::always_inline]] inline Value slope_gradient(const Value& gradient, const Value& x) {
  return where(x < 0.0, x * gradient, 0.0);
}

/// One step of PyTorch's optimiser of that name. `first_moment` and `second_moment` are its state, and start at zero.
template <nn::UpdateRule Rule, class Value>
[[gnu::always_inline]] inline void update_weight(const nn::Step<Value>& step, const Value& loss_gradient, Value& weight,
                                                 Value& first_moment, Value& second_moment) {
  const Value gradient = loss_gradient + step.l2 * weight;
  if constexpr (Rule == nn::UpdateRule::sgd) {
    first_moment = step.momentum * first_moment + gradient;
    weight = weight - step.rate * first_moment;
  } else if constexpr (Rule == nn::UpdateRule::rmsprop) {
    second_moment = nn::kRmspropMemory * second_moment + (1 - nn::kRmspropMemory) * gradient * gradient;
    first_moment = step.momentum * first_moment + gradient / (sqrt(second_moment) + 1e-8);
    weight = weight - step.rate * first_moment;
  } else if constexpr (Rule == nn::UpdateRule::adadelta) {
    second_moment = nn::kAdadeltaMemory * second_moment + (1 - nn::kAdadeltaMemory) * gradient * gradient;
    const Value change = sqrt((first_moment + 1e-6) / (second_moment + 1e-6)) * gradient;
    first_moment = nn::kAdadeltaMemory * first_moment + (1 - nn::kAdadeltaMemory) * change * change;
    weight = weight - step.rate * change;
  } else {
    first_moment = gradient + step.momentum * (first_moment - gradient);
    second_moment = nn::kAdamMemory * second_moment + (1 - nn::kAdamMemory) * gradient * gradient;
    weight = step.shrink * weight -
             (step.rate * first_moment + step.direct_rate * gradient) / (step.correction * sqrt(second_moment) + 1e-8);
  }
}
