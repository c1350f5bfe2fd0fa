// Scaling, pooling, activation and the optimiser's update. Part of kernels.cpp.

void rescale(const float* from, const float* offsets, const float* gains, std::size_t size, float* to) {
  if (size < kLanes) {
    for (std::size_t i = 0; i < size; ++i) to[i] = (from[i] - offsets[i]) * gains[i];
    return;
  }
  for (std::size_t next = 0; next < size; next += kLanes) {
    const std::size_t i = std::min(next, size - kLanes);
    store((load(from + i) - load(offsets + i)) * load(gains + i), to + i);
  }
}

/// The template argument for a window whose size is not known until run time.
constexpr int kAnyWindow = 0;

/// Whether the derivative shares most of its work with the activation, and is therefore worked out beside it.
constexpr bool keeps_derivative(nn::Activation kind) {
  return kind == nn::Activation::gelu || kind == nn::Activation::silu;
}

/// The one number that `gradient_from_kept` needs of an activation.
template <nn::Activation Kind>
HWY_INLINE Floats to_keep(Floats x, Floats y) {
  if constexpr (keeps_derivative(Kind)) return input_gradient<Kind, Floats>(1.0, x, y, 0.0);
  return nn::never_falls(Kind) ? y : x;
}

template <nn::Activation Kind>
HWY_INLINE Floats gradient_from_kept(Floats above, Floats kept, Floats slope) {
  return keeps_derivative(Kind) ? kept * above : input_gradient<Kind>(above, kept, kept, slope);
}

/// Pools first, so that only the winners are activated. Where the activation falls and then rises, the winner is the
/// largest value or the smallest.
template <nn::Activation Kind, int Window>
HWY_NOINLINE void pool_as(const Pooling pooling, const float* source, int events) {
  const int window = Window == kAnyWindow ? static_cast<int>(pooling.window.size()) : Window;
  std::ptrdiff_t kept = 0;
  for (std::ptrdiff_t event = 0; event < events; ++event, source += pooling.source_stride) {
    float* out = pooling.out + event * pooling.out_stride;
    for (const std::int32_t start : pooling.starts) {
      for (int channel = 0; channel < pooling.pitch; channel += kLanes, kept += kLanes, out += kLanes) {
        const float* from = source + start + channel;
        Floats winner = load(from);
        Floats place = 0.0;
        Floats least = winner;
        Floats least_place = 0.0;
        Floats number = 0.0;
        _Pragma("GCC unroll 3") for (int i = 1; i < window; ++i) {
          const Floats value = load(from + pooling.window[i]);
          number = number + 1.0;
          place = where(value > winner, number, place);
          winner = hn::Max(value.vector, winner.vector);
          if constexpr (!nn::never_falls(Kind)) {
            least_place = where(value < least, number, least_place);
            least = hn::Min(value.vector, least.vector);
          }
        }
        const Floats slope = Kind == nn::Activation::prelu ? load(pooling.slopes + channel) : 0.0;
        Floats result = activated<Kind>(winner, slope);
        if constexpr (!nn::never_falls(Kind) && Window != 1) {
          const Floats other = activated<Kind>(least, slope);
          const Mask is_better = other > result;
          result = where(is_better, other, result);
          winner = where(is_better, least, winner);
          place = where(is_better, least_place, place);
        }
        if constexpr (!nn::never_falls(Kind)) {
          store(Window == 1 ? to_keep<Kind>(winner, result) : winner, pooling.kept + kept);
        }
        store(result, out);
        if constexpr (Window != 1) store(place, pooling.places + kept);
      }
    }
  }
}

template <nn::Activation Kind, int Window>
HWY_NOINLINE void unpool_as(const Pooling pooling, const PoolingGradients gradients, int events) {
  const int window = Window == kAnyWindow ? static_cast<int>(pooling.window.size()) : Window;
  if (!pooling.tiles) std::fill_n(gradients.source, std::ptrdiff_t{events} * pooling.source_stride, 0.0F);
  for (int channel = 0; channel < pooling.pitch; channel += kLanes) {
    const Floats slope = Kind == nn::Activation::prelu ? load(pooling.slopes + channel) : 0.0;
    Floats bias_sum = 0.0;
    Floats slope_sum = 0.0;
    std::ptrdiff_t kept = channel;
    for (std::ptrdiff_t event = 0; event < events; ++event) {
      std::ptrdiff_t at = event * pooling.out_stride + channel;
      float* source = gradients.source + event * pooling.source_stride + channel;
      for (const std::int32_t start : pooling.starts) {
        const Floats above = load(gradients.out + at);
        const Floats x = nn::never_falls(Kind) ? 0.0 : load(pooling.kept + kept);
        const Floats gradient = Window == 1 && !nn::never_falls(Kind)
                                    ? gradient_from_kept<Kind>(above, x, slope)
                                    : input_gradient<Kind>(above, x, load(pooling.out + at), slope);
        bias_sum = bias_sum + gradient;
        if constexpr (Kind == nn::Activation::prelu) slope_sum = slope_sum + slope_gradient(above, x);
        const Floats place = Window == 1 ? 0.0 : load(pooling.places + kept);
        Floats number = 0.0;
        _Pragma("GCC unroll 4") for (int i = 0; i < window; ++i, number = number + 1.0) {
          float* to = source + start + pooling.window[i];
          const Floats share = Window == 1 ? gradient : where(equal(place, number), gradient, 0.0);
          store(pooling.tiles ? share : load(to) + share, to);
        }
        at += pooling.pitch;
        kept += pooling.pitch;
      }
    }
    if (gradients.biases) store(load(gradients.biases + channel) + bias_sum, gradients.biases + channel);
    if (gradients.slopes) store(load(gradients.slopes + channel) + slope_sum, gradients.slopes + channel);
  }
}

/// Calls `function` with the activation and the window's size as compile-time constants.
template <class Function>
HWY_INLINE void specialise(const Pooling& pooling, const Function& function) {
  nn::with_constant<nn::Activation::identity>(pooling.activation, [&](auto kind) {
    if (pooling.window.size() == 1) return function(kind, std::integral_constant<int, 1>{});
    if (pooling.window.size() == 4) return function(kind, std::integral_constant<int, 4>{});
    return function(kind, std::integral_constant<int, kAnyWindow>{});
  });
}

void pool(const Pooling& pooling, const float* source, int events) {
  specialise(pooling, [&](auto kind, auto window) { pool_as<kind(), window()>(pooling, source, events); });
}

void unpool(const Pooling& pooling, const PoolingGradients& gradients, int events) {
  specialise(pooling, [&](auto kind, auto window) { unpool_as<kind(), window()>(pooling, gradients, events); });
}

template <nn::Activation Kind>
HWY_NOINLINE void average_as(const Pooling pooling, const float* source, int events) {
  const Floats share = 1.0 / static_cast<double>(pooling.window.size());
  float* kept = pooling.kept;
  for (std::ptrdiff_t event = 0; event < events; ++event, source += pooling.source_stride) {
    float* out = pooling.out + event * pooling.out_stride;
    for (const std::int32_t start : pooling.starts) {
      for (int channel = 0; channel < pooling.pitch; channel += kLanes, out += kLanes) {
        const Floats slope = Kind == nn::Activation::prelu ? load(pooling.slopes + channel) : 0.0;
        Floats sum = 0.0;
        for (const std::int32_t offset : pooling.window) {
          const Floats x = load(source + start + offset + channel);
          const Floats y = activated<Kind>(x, slope);
          sum = sum + y;
          if constexpr (Kind != nn::Activation::identity)
            store(to_keep<Kind>(x, y), std::exchange(kept, kept + kLanes));
        }
        store(sum * share, out);
      }
    }
  }
}

template <nn::Activation Kind>
HWY_NOINLINE void spread_as(const Pooling pooling, const PoolingGradients gradients, int events) {
  const Floats share = 1.0 / static_cast<double>(pooling.window.size());
  const float* kept = pooling.kept;
  for (std::ptrdiff_t event = 0; event < events; ++event) {
    const float* out = gradients.out + event * pooling.out_stride;
    float* source = gradients.source + event * pooling.source_stride;
    if (!pooling.tiles) std::fill_n(source, pooling.source_stride, 0.0F);
    for (const std::int32_t start : pooling.starts) {
      for (int channel = 0; channel < pooling.pitch; channel += kLanes, out += kLanes) {
        const Floats slope = Kind == nn::Activation::prelu ? load(pooling.slopes + channel) : 0.0;
        const Floats above = load(out) * share;
        Floats bias_sum = 0.0;
        Floats slope_sum = 0.0;
        for (const std::int32_t offset : pooling.window) {
          const Floats own = Kind == nn::Activation::identity ? 0.0 : load(std::exchange(kept, kept + kLanes));
          const Floats gradient = gradient_from_kept<Kind>(above, own, slope);
          bias_sum = bias_sum + gradient;
          if constexpr (Kind == nn::Activation::prelu) slope_sum = slope_sum + slope_gradient(above, own);
          float* to = source + start + offset + channel;
          store(pooling.tiles ? gradient : load(to) + gradient, to);
        }
        if (gradients.biases) store(load(gradients.biases + channel) + bias_sum, gradients.biases + channel);
        if (gradients.slopes) store(load(gradients.slopes + channel) + slope_sum, gradients.slopes + channel);
      }
    }
  }
}

void average(const Pooling& pooling, const float* source, int events) {
  nn::with_constant<nn::Activation::identity>(pooling.activation,
                                              [&](auto kind) { average_as<kind()>(pooling, source, events); });
}

void spread(const Pooling& pooling, const PoolingGradients& gradients, int events) {
  nn::with_constant<nn::Activation::identity>(pooling.activation,
                                              [&](auto kind) { spread_as<kind()>(pooling, gradients, events); });
}

template <nn::UpdateRule Rule>
HWY_NOINLINE void update_as(const nn::Step<float>& given, float factor, const Parameters parameters) {
  const nn::Step<Floats> step{given.rate, given.momentum, given.l2, given.shrink, given.direct_rate, given.correction};
  for (std::size_t i = 0; i < parameters.size; i += kLanes) {
    Floats weight = load(parameters.weights + i);
    Floats first_moment = load(parameters.first_moment + i);
    Floats second_moment = load(parameters.second_moment + i);
    update_weight<Rule>(step, factor * load(parameters.gradient + i), weight, first_moment, second_moment);
    store(weight, parameters.weights + i);
    store(first_moment, parameters.first_moment + i);
    if constexpr (Rule != nn::UpdateRule::sgd) store(second_moment, parameters.second_moment + i);
    store(0.0, parameters.gradient + i);
  }
}

void update(nn::UpdateRule rule, const nn::Step<float>& step, float factor, const Parameters& parameters) {
  nn::with_constant<nn::UpdateRule::adam>(rule, [&](auto kind) { update_as<kind()>(step, factor, parameters); });
}
