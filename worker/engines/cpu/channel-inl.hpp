// The kernels of normalisation, dropout and residual blocks. Part of kernels.cpp.

void correlate(const Centred& x, const float* other, const float* other_means, float* sums, float* products) {
  constexpr int kChains = 4;  // Hides the latency of the additions.
  const std::ptrdiff_t pitch = x.pitch;
  for (int channel = 0; channel < pitch; channel += kLanes) {
    const Floats mean = load(x.means + channel);
    const Floats other_mean = load(other_means + channel);
    Floats sum[kChains]{0.0, 0.0, 0.0, 0.0};
    Floats product[kChains]{0.0, 0.0, 0.0, 0.0};
    const auto add_row = [&](std::ptrdiff_t row, int chain) HWY_ATTR {
      const Floats factor = load(other + row * pitch + channel) - other_mean;
      sum[chain] = sum[chain] + factor;
      product[chain] = multiply_add(factor, load(x.values + row * pitch + channel) - mean, product[chain]);
    };
    int row = 0;
    for (; row + kChains <= x.rows; row += kChains) {
      QRACE_UNROLLED for (int chain = 0; chain < kChains; ++chain) add_row(row + chain, chain);
    }
    for (; row < x.rows; ++row) add_row(row, 0);
    store(load(sums + channel) + ((sum[0] + sum[1]) + (sum[2] + sum[3])), sums + channel);
    store(load(products + channel) + ((product[0] + product[1]) + (product[2] + product[3])), products + channel);
  }
}

void map_channels(const Centred& x, const float* factors, const float* constants, const float* own_factors, float* to) {
  const float* values = x.values;
  const std::ptrdiff_t pitch = x.pitch;
  const std::ptrdiff_t end = x.rows * pitch;
  for (int channel = 0; channel < pitch; channel += kLanes) {
    const Floats mean = load(x.means + channel);
    const Floats factor = load(factors + channel);
    const Floats constant = load(constants + channel);
    const Floats own_factor = own_factors ? load(own_factors + channel) : 0.0;
    for (std::ptrdiff_t at = channel; at < end; at += pitch) {
      const Floats mapped = multiply_add(load(values + at) - mean, factor, constant);
      store(own_factors ? multiply_add(load(to + at), own_factor, mapped) : mapped, to + at);
    }
  }
}

float total(const float* values, int count) {
  Floats sum = 0.0;
  for (int i = 0; i < count; i += kLanes) sum = sum + where(hn::FirstN(kTag, count - i), load(values + i), 0.0);
  return hn::GetLane(hn::SumOfLanes(kTag, sum.vector));
}

/// The compiler vectorises this one, so that it can use the scalar hash that all engines share.
void drop(std::uint32_t key, float rate, Offsets indices, const float* HWY_RESTRICT from, float* HWY_RESTRICT to) {
  const auto threshold = static_cast<std::int32_t>(nn::dropout_threshold(rate));
  const float gain = nn::dropout_gain(rate);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const auto draw = static_cast<std::int32_t>(nn::dropout_draw<std::uint32_t>(key, indices[i]));
    to[i] = std::bit_cast<float>(std::bit_cast<std::int32_t>(from[i] * gain) & -std::int32_t{draw >= threshold});
  }
}

void add(const float* a, const float* b, std::size_t size, float* to) {
  for (std::size_t i = 0; i < size; i += kLanes) store(load(a + i) + load(b + i), to + i);
}

void scale_cells(nn::CellScaling scaling, float log_offset, float* cells, std::size_t size) {
  nn::with_constant<nn::CellScaling::sqrt>(scaling, [&](auto kind) HWY_ATTR {
    for (std::size_t i = 0; i < size; i += kLanes) store(scaled_cell<kind()>(load(cells + i), log_offset), cells + i);
  });
}
