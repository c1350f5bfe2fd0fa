#include "worker/families/vpboost/algebra.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

// The targets of worker/cpu/kernels.cpp. Highway has one choice for the whole program, which QRACE_VECTORS narrows.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_SCALAR))
#define HWY_BROKEN_EMU128 1
#define HWY_COMPILE_ALL_ATTAINABLE
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/families/vpboost/algebra.cpp"
#include <hwy/foreach_target.h>
// It must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qrace::vpboost::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, kRowPadding> kTag;
constexpr std::size_t kLanes = hn::MaxLanes(kTag);
/// Their rows stay in the first-level cache while the tiles of a Gram matrix pass over them.
constexpr std::size_t kRowsAtOnce = 64;

void widen_kernel(const float* features, std::size_t width, Rows rows) {
  const hn::Rebind<float, decltype(kTag)> narrow;
  for (double* row = rows.values; rows.count-- > 0; row += rows.pitch, features += width) {
    std::size_t j = 0;
    for (; j + kLanes <= width; j += kLanes)
      hn::StoreU(hn::PromoteTo(kTag, hn::LoadU(narrow, features + j)), kTag, row + j);
    for (; j < width; ++j) row[j] = features[j];
    row[width] = 1;
  }
}

HWY_INLINE void add_tile(Rows rows, const double* weights, std::size_t top, std::size_t left, double* gram) {
  double* tile = gram + top * rows.pitch + left;
  hn::Vec<decltype(kTag)> sums[kRowPadding];
  _Pragma("GCC unroll 8") for (std::size_t i = 0; i < kRowPadding; ++i) sums[i] =
      hn::LoadU(kTag, tile + i * rows.pitch);
  for (const double* row = rows.values; rows.count-- > 0; row += rows.pitch) {
    const auto values = hn::Mul(hn::Set(kTag, *weights++), hn::LoadU(kTag, row + left));
    _Pragma("GCC unroll 8") for (std::size_t i = 0; i < kRowPadding; ++i) {
      sums[i] = hn::MulAdd(hn::Set(kTag, row[top + i]), values, sums[i]);
    }
  }
  _Pragma("GCC unroll 8") for (std::size_t i = 0; i < kRowPadding; ++i)
      hn::StoreU(sums[i], kTag, tile + i * rows.pitch);
}

void gram_kernel(Rows rows, const double* weights, double* gram) {
  for (std::size_t first = 0; first < rows.count; first += kRowsAtOnce) {
    const Rows few{rows.values + first * rows.pitch, std::min(kRowsAtOnce, rows.count - first), rows.pitch};
    for (std::size_t top = 0; top < rows.pitch; top += kRowPadding) {
      for (std::size_t left = 0; left < top + kRowPadding; left += kLanes)
        add_tile(few, weights + first, top, left, gram);
    }
  }
}

void sum_kernel(Rows rows, const double* weights, double* sum) {
  for (std::size_t j = 0; j < rows.pitch; j += kLanes) {
    auto total = hn::LoadU(kTag, sum + j);
    for (std::size_t i = 0; i < rows.count; ++i) {
      total = hn::MulAdd(hn::Set(kTag, weights[i]), hn::LoadU(kTag, rows.values + i * rows.pitch + j), total);
    }
    hn::StoreU(total, kTag, sum + j);
  }
}

void product_kernel(Rows rows, const double* vector, double* product, std::size_t stride) {
  for (const double* row = rows.values; rows.count-- > 0; row += rows.pitch, product += stride) {
    auto total = hn::Zero(kTag);
    for (std::size_t j = 0; j < rows.pitch; j += kLanes) {
      total = hn::MulAdd(hn::LoadU(kTag, row + j), hn::LoadU(kTag, vector + j), total);
    }
    *product = hn::GetLane(hn::SumOfLanes(kTag, total));
  }
}

/// Takes a column at a time out of the rest, so that the inner loop has no sum to keep in order and is vectorised.
void solve_kernel(double* HWY_RESTRICT matrix, std::size_t size, double* HWY_RESTRICT vector) {
  std::vector<double> buffer(size);
  double* HWY_RESTRICT column = buffer.data();
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    const double root = matrix[pivot * size + pivot] > 0 ? std::sqrt(matrix[pivot * size + pivot]) : NAN;
    matrix[pivot * size + pivot] = root;
    vector[pivot] /= root;
    for (std::size_t i = pivot + 1; i < size; ++i) {
      double* row = matrix + i * size;
      const double factor = column[i] = row[pivot] /= root;
      for (std::size_t j = pivot + 1; j <= i; ++j) row[j] -= factor * column[j];
      vector[i] -= factor * vector[pivot];
    }
  }
  for (std::size_t i = size; i-- > 0;) {
    const double solved = vector[i] /= matrix[i * size + i];
    for (std::size_t j = 0; j < i; ++j) vector[j] -= matrix[i * size + j] * solved;
  }
}

}  // namespace
}  // namespace qrace::vpboost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qrace::vpboost {

HWY_EXPORT(widen_kernel);
HWY_EXPORT(gram_kernel);
HWY_EXPORT(sum_kernel);
HWY_EXPORT(product_kernel);
HWY_EXPORT(solve_kernel);

void widen(const float* features, std::size_t width, Rows rows) {
  HWY_DYNAMIC_DISPATCH(widen_kernel)(features, width, rows);
}

void add_gram(Rows rows, const double* weights, double* gram) {
  HWY_DYNAMIC_DISPATCH(gram_kernel)(rows, weights, gram);
}

void add_rows(Rows rows, const double* weights, double* sum) { HWY_DYNAMIC_DISPATCH(sum_kernel)(rows, weights, sum); }

void multiply_rows(Rows rows, const double* vector, double* product, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(product_kernel)(rows, vector, product, stride);
}

void solve_positive(std::span<double> matrix, std::span<double> vector) {
  HWY_DYNAMIC_DISPATCH(solve_kernel)(matrix.data(), vector.size(), vector.data());
}

}  // namespace qrace::vpboost
#endif
