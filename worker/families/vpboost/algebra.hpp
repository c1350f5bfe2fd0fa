#pragma once

#include <cstddef>
#include <span>

// The linear algebra of variable projection, in double precision and on the CPU engine's instruction set.
namespace qrace::vpboost {

/// Rows are padded with zeros to a multiple of this.
inline constexpr std::size_t kRowPadding = 8;

constexpr std::size_t padded_row(std::size_t size) { return (size + kRowPadding - 1) / kRowPadding * kRowPadding; }

/// A matrix R, with a row an event.
struct Rows {
  double* values;
  std::size_t count;
  std::size_t pitch;  ///< Padded. The vectors and matrices that go with R have it too.
};

/// Fills each row with `width` features and then a 1, and leaves its padding.
void widen(const float* features, std::size_t width, Rows rows);

/// Adds Rᵀ diag(weights) R to the lower triangle of `gram`. What lies above the diagonal means nothing.
void add_gram(Rows rows, const double* weights, double* gram);

/// Adds Rᵀ weights to `sum`.
void add_rows(Rows rows, const double* weights, double* sum);

/// Writes the entries of R vector, `stride` apart.
void multiply_rows(Rows rows, const double* vector, double* product, std::size_t stride);

/// Solves A x = b by Cholesky. `matrix` has A in its lower triangle, and is spoilt; x replaces b in `vector`.
/// It comes out as NaN unless A is positive definite.
void solve_positive(std::span<double> matrix, std::span<double> vector);

}  // namespace qrace::vpboost
