// Winograd's transforms. Part of kernels.cpp.
//
// A correlation is the transpose of a product of polynomials, which their values at 0, 1, −1, 2, −2 and ∞ determine.
// So a kernel is evaluated at those points, the inputs go through the transposed interpolation, and the sums come
// back through the transposed evaluation. Points of opposite sign share their even and odd halves. The backward
// pass takes the transpose of each of the three.

constexpr bool to_frequencies(Basis basis) { return basis < Basis::to_inputs; }
constexpr bool of_kernel(Basis basis) {
  return basis == Basis::from_kernel3 || basis == Basis::from_kernel5 || basis == Basis::to_kernel3 ||
         basis == Basis::to_kernel5;
}

/// The side of the square that is not in frequencies.
constexpr int side_in_space(Basis basis) {
  constexpr int kSides[]{kTileSide, 3, 5, 4, 2};
  return kSides[static_cast<int>(basis) % static_cast<int>(Basis::to_inputs)];
}

/// The values at the six points of the polynomial with the coefficients `x`.
template <int Side, bool OfKernel>
HWY_INLINE void evaluate(const Vector* x, Vector* y) {
  Floats even_one = x[0];
  Floats odd_one = x[1];
  Floats even_two = x[0];
  Floats odd_two = x[1];
  if constexpr (Side > 2) {
    even_one = even_one + x[2];
    even_two = multiply_add(4.0, x[2], even_two);
  }
  if constexpr (Side > 3) {
    odd_one = odd_one + x[3];
    odd_two = multiply_add(4.0, x[3], odd_two);
  }
  if constexpr (Side > 4) {
    even_one = even_one + x[4];
    even_two = multiply_add(16.0, x[4], even_two);
  }
  const auto put = [&](int i, double share, Floats value)
                       HWY_ATTR { y[i] = (OfKernel ? share * value : value).vector; };
  put(0, 0.25, x[0]);
  put(1, -1.0 / 6, even_one + odd_one);
  put(2, -1.0 / 6, even_one - odd_one);
  put(3, 1.0 / 24, multiply_add(2.0, odd_two, even_two));
  put(4, 1.0 / 24, multiply_add(-2.0, odd_two, even_two));
  y[5] = x[Side - 1];
}

/// The transpose of `evaluate`.
template <int Side, bool OfKernel>
HWY_INLINE void sum_powers(const Vector* x, Vector* y) {
  const auto part = [](double share, Floats value) HWY_ATTR { return OfKernel ? share * value : value; };
  const auto with_last = [&](int i, Floats value) HWY_ATTR { return i == Side - 1 ? value + x[5] : value; };
  const Floats even_one = part(-1.0 / 6, Floats(x[1]) + x[2]);
  const Floats odd_one = part(-1.0 / 6, Floats(x[1]) - x[2]);
  const Floats even_two = part(1.0 / 24, Floats(x[3]) + x[4]);
  const Floats odd_two = part(1.0 / 24, Floats(x[3]) - x[4]);
  y[0] = (even_one + even_two + part(0.25, x[0])).vector;
  y[1] = multiply_add(2.0, odd_two, with_last(1, odd_one)).vector;
  if constexpr (Side > 2) y[2] = multiply_add(4.0, even_two, with_last(2, even_one)).vector;
  if constexpr (Side > 3) y[3] = multiply_add(8.0, odd_two, with_last(3, odd_one)).vector;
  if constexpr (Side > 4) y[4] = multiply_add(16.0, even_two, with_last(4, even_one)).vector;
}

/// Transforms one row or column. The interpolation's denominators are applied to the kernel.
template <Basis Kind>
HWY_INLINE void transform_line(const Vector* x, Vector* y) {
  [[maybe_unused]] const auto put = [&](int i, Floats value) HWY_ATTR { y[i] = value.vector; };
  if constexpr (Kind == Basis::from_inputs) {
    const Floats even_one = multiply_add(-4.0, x[2], x[4]);
    const Floats odd_one = multiply_add(-4.0, x[1], x[3]);
    const Floats even_two = Floats(x[4]) - x[2];
    const Floats odd_two = Floats(x[3]) - x[1];
    put(0, multiply_add(4.0, x[0], even_one - x[2]));
    put(1, even_one + odd_one);
    put(2, even_one - odd_one);
    put(3, multiply_add(2.0, odd_two, even_two));
    put(4, multiply_add(-2.0, odd_two, even_two));
    put(5, multiply_add(-4.0, odd_two, Floats(x[5]) - x[3]));
  } else if constexpr (Kind == Basis::to_inputs) {
    const Floats even_one = Floats(x[1]) + x[2];
    const Floats odd_one = Floats(x[1]) - x[2];
    const Floats even_two = Floats(x[3]) + x[4];
    const Floats odd_two = Floats(x[3]) - x[4];
    put(0, 4.0 * Floats(x[0]));
    put(1, multiply_add(4.0, Floats(x[5]) - odd_one, -2.0 * odd_two));
    put(2, multiply_add(-4.0, even_one, multiply_add(-5.0, x[0], 0.0 - even_two)));
    put(3, multiply_add(-5.0, x[5], multiply_add(2.0, odd_two, odd_one)));
    put(4, even_one + even_two + x[0]);
    put(5, x[5]);
  } else if constexpr (to_frequencies(Kind)) {
    evaluate<side_in_space(Kind), of_kernel(Kind)>(x, y);
  } else {
    sum_powers<side_in_space(Kind), of_kernel(Kind)>(x, y);
  }
}

template <Basis Kind>
HWY_NOINLINE void transform_as(const Transform job) {
  constexpr int kFrom = to_frequencies(Kind) ? side_in_space(Kind) : kTileSide;
  constexpr int kTo = to_frequencies(Kind) ? kTileSide : side_in_space(Kind);
  constexpr bool kAdds = Kind >= Basis::to_inputs && Kind <= Basis::to_kernel5;
  for (int tile = 0; tile < job.tiles; ++tile) {
    const Extent read = to_frequencies(Kind) && !of_kernel(Kind) ? job.from_tiles.extents[tile] : Extent{kFrom, kFrom};
    const Extent written = !to_frequencies(Kind) && !of_kernel(Kind) ? job.to_tiles.extents[tile] : Extent{kTo, kTo};
    for (int channel = 0; channel < job.pitch; channel += kLanes) {
      Vector half[kTo][kFrom];
      Vector line[kTileSide];
      Vector result[kTileSide];
      const float* from = job.from + job.from_tiles.starts[tile] + channel;
      for (int column = 0; column < kFrom; ++column, from += job.from_tiles.column_step) {
        const int rows = column < read.columns ? read.rows : 0;
        QRACE_UNROLLED for (std::ptrdiff_t row = 0; row < kFrom; ++row) {
          line[row] = row < rows ? hn::LoadU(kTag, from + row * job.from_tiles.row_step) : hn::Zero(kTag);
        }
        transform_line<Kind>(line, result);
        QRACE_UNROLLED for (int row = 0; row < kTo; ++row) half[row][column] = result[row];
      }
      float* to = job.to + job.to_tiles.starts[tile] + channel;
      for (int row = 0; row < written.rows; ++row, to += job.to_tiles.row_step) {
        transform_line<Kind>(half[row], result);
        QRACE_UNROLLED for (std::ptrdiff_t column = 0; column < kTo; ++column) {
          float* place = to + column * job.to_tiles.column_step;
          if (column < written.columns) store(kAdds ? load(place) + result[column] : Floats(result[column]), place);
        }
      }
    }
  }
}

void transform(const Transform& job) {
  nn::with_constant<Basis::to_sums2>(job.basis, [&](auto kind) { transform_as<kind()>(job); });
}
