// One vector of floats, with what formulas-inl.hpp asks of a value. Part of kernels.cpp.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kTag));
constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
using Vector = hn::Vec<hn::ScalableTag<float>>;
using Mask = hn::Mask<hn::ScalableTag<float>>;

/// Unlike Highway's vectors, it mixes with plain numbers.
struct Floats {
  HWY_INLINE Floats(Vector lanes) : vector(lanes) {}
  HWY_INLINE Floats(double value) : vector(hn::Set(kTag, static_cast<float>(value))) {}

  Vector vector;
};

HWY_INLINE Floats load(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE void store(Floats value, float* to) { hn::StoreU(value.vector, kTag, to); }

HWY_INLINE Floats operator+(Floats a, Floats b) { return hn::Add(a.vector, b.vector); }
HWY_INLINE Floats operator-(Floats a, Floats b) { return hn::Sub(a.vector, b.vector); }
HWY_INLINE Floats operator*(Floats a, Floats b) { return hn::Mul(a.vector, b.vector); }
HWY_INLINE Floats operator/(Floats a, Floats b) { return hn::Div(a.vector, b.vector); }
HWY_INLINE Mask operator<(Floats a, Floats b) { return hn::Lt(a.vector, b.vector); }
HWY_INLINE Mask operator>(Floats a, Floats b) { return hn::Gt(a.vector, b.vector); }
HWY_INLINE Mask equal(Floats a, Floats b) { return hn::Eq(a.vector, b.vector); }
HWY_INLINE Floats where(Mask mask, Floats yes, Floats no) { return hn::IfThenElse(mask, yes.vector, no.vector); }
HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return hn::MulAdd(a.vector, b.vector, c.vector); }
HWY_INLINE Floats sqrt(Floats x) { return hn::Sqrt(x.vector); }
HWY_INLINE Floats abs(Floats x) { return hn::Abs(x.vector); }
HWY_INLINE Floats log1p(Floats x) { return hn::Log1p(kTag, x.vector); }

/// Near a float's precision for moderate arguments, and saturated beyond ±80. It takes fewer operations than
/// Highway's, which holds to the last digit everywhere.
HWY_INLINE Floats exp(Floats x) {
  const hn::RebindToUnsigned<hn::ScalableTag<float>> bits_tag;
  // Adding this rounds to a whole number, and leaves that in the low bits, with the bias of a float's exponent.
  constexpr double kRounder = 0x1.8p23 + 127;
  const Floats bounded = where(x > 80.0, 80.0, where(x < -80.0, -80.0, x));
  const Floats rounded = multiply_add(bounded, std::numbers::log2e, kRounder);
  const Floats rest = multiply_add(rounded - kRounder, -std::numbers::ln2, bounded);
  Floats series = multiply_add(rest, 1.0 / 720, 1.0 / 120);
  series = multiply_add(rest, series, 1.0 / 24);
  series = multiply_add(rest, series, 1.0 / 6);
  series = multiply_add(rest, series, 0.5);
  series = multiply_add(rest, series, 1.0);
  series = multiply_add(rest, series, 1.0);
  return series * Floats(hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(bits_tag, rounded.vector))));
}

// Activations are summed with their neighbours, so a small absolute error is all that these need.
HWY_INLINE Floats expm1(Floats x) { return exp(x) - 1.0; }
HWY_INLINE Floats tanh(Floats x) { return 1.0 - 2.0 / (exp(x + x) + 1.0); }
HWY_INLINE Floats sigmoid(Floats x) { return 1.0 / (1.0 + exp(0.0 - x)); }

/// The normal distribution function to within 1e-7, by formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Floats special_ndtr(Floats x) {
  const Floats t = 1.0 / multiply_add(hn::Abs(x.vector), 0.3275911 * 0.7071067811865476, 1.0);
  Floats series = multiply_add(t, 0.5 * 1.061405429, 0.5 * -1.453152027);
  series = multiply_add(t, series, 0.5 * 1.421413741);
  series = multiply_add(t, series, 0.5 * -0.284496736);
  series = multiply_add(t, series, 0.5 * 0.254829592);
  const Floats tail = t * series * exp(-0.5 * x * x);
  return where(x < 0.0, tail, 1.0 - tail);
}

#ifndef QRACE_UNROLLED
/// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define QRACE_UNROLLED _Pragma("GCC unroll 16")
#endif

/// The size of the next part of `count` items: Most, except that the last two parts share what is left evenly.
template <int Most>
HWY_INLINE int even_part(int count) {
  return count <= Most ? count : std::min(Most, (count + 1) / 2);
}
