#pragma once

#include "worker/engines/cuda/kernel/block.cuh"

// The engines' common formulas, on single floats.
namespace qrace::cuda {

/// A float that stays one when a formula mixes it with doubles.
struct Real {
  float value;

  INLINE constexpr Real(float x) : value(x) {}
  INLINE constexpr Real(double x) : value(float(x)) {}

  friend INLINE Real operator+(Real a, Real b) { return a.value + b.value; }
  friend INLINE Real operator-(Real a, Real b) { return a.value - b.value; }
  friend INLINE Real operator*(Real a, Real b) { return a.value * b.value; }
  friend INLINE Real operator/(Real a, Real b) { return a.value / b.value; }
  friend INLINE bool operator<(Real a, Real b) { return a.value < b.value; }
  friend INLINE bool operator>(Real a, Real b) { return a.value > b.value; }
  friend INLINE Real where(bool condition, Real a, Real b) { return condition ? a.value : b.value; }
  friend INLINE Real sqrt(Real x) { return sqrtf(x.value); }
  friend INLINE Real abs(Real x) { return fabsf(x.value); }
  friend INLINE Real log1p(Real x) { return log1pf(x.value); }
  friend INLINE Real exp(Real x) { return expf(x.value); }
  friend INLINE Real expm1(Real x) { return expm1f(x.value); }
  friend INLINE Real tanh(Real x) { return tanhf(x.value); }
  friend INLINE Real sigmoid(Real x) { return 1 / (1 + expf(-x.value)); }
  friend INLINE Real special_ndtr(Real x) { return 0.5F + 0.5F * erff(0.70710678F * x.value); }
};

#include "worker/nn/formulas-inl.hpp"

}  // namespace qrace::cuda
