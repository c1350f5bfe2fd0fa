// Winograd's transforms. Part of kernels.cpp.
//
// A correlation is the transpose of a product of polynomials, which their values at 0, 1, −1, 2, −2 and ∞ determine.
// So a kernel is evaluated at those points, the inputs go through the transposed interpolation, and the sums come
// back through the transposed evaluation. Points of opposite sign share their even and odd halves.

constexpr int side_from(Basis basis) {
  if (basis == Basis::from_kernel3) return 3;
  return basis == Basis::from_kernel5 ? 5 : kTileSide;
}

constexpr int side_to(Basis basis) {
  if (basis == Basis::to_sums2) return 2;
  return basis == Basis::to_sums4 ? 4 : kTileSide;
}

/// Transforms one row or column. The interpolation's denominators are applied to the kernel.
template <Basis Kind>
HWY_INLINE void transform_line(const Vector* x, Vector* y) {
  const auto put = [&](int i, Floats value) HWY_ATTR { y[i] = value.vector; };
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
  } else if constexpr (side_to(Kind) == kTileSide) {
    Floats even_one = Floats(x[0]) + x[2];
    Floats odd_one = x[1];
    Floats even_two = multiply_add(4.0, x[2], x[0]);
    Floats odd_two = x[1];
    if constexpr (Kind == Basis::from_kernel5) {
      even_one = even_one + x[4];
      odd_one = odd_one + x[3];
      even_two = multiply_add(16.0, x[4], even_two);
      odd_two = multiply_add(4.0, x[3], odd_two);
    }
    put(0, 0.25 * Floats(x[0]));
    put(1, -1.0 / 6 * (even_one + odd_one));
    put(2, -1.0 / 6 * (even_one - odd_one));
    put(3, 1.0 / 24 * multiply_add(2.0, odd_two, even_two));
    put(4, 1.0 / 24 * multiply_add(-2.0, odd_two, even_two));
    put(5, x[side_from(Kind) - 1]);
  } else {
    const Floats even_one = Floats(x[1]) + x[2];
    const Floats odd_one = Floats(x[1]) - x[2];
    const Floats even_two = Floats(x[3]) + x[4];
    const Floats odd_two = Floats(x[3]) - x[4];
    put(0, even_one + even_two + x[0]);
    put(1, multiply_add(2.0, odd_two, Kind == Basis::to_sums2 ? odd_one + x[5] : odd_one));
    if constexpr (Kind == Basis::to_sums4) {
      put(2, multiply_add(4.0, even_two, even_one));
      put(3, multiply_add(8.0, odd_two, odd_one + x[5]));
    }
  }
}

template <Basis Kind>
HWY_NOINLINE void transform_as(const Transform job) {
  constexpr int kFrom = side_from(Kind);
  constexpr int kTo = side_to(Kind);
  for (int tile = 0; tile < job.tiles; ++tile) {
    const Extent read = Kind == Basis::from_inputs ? job.from_tiles.extents[tile] : Extent{kFrom, kFrom};
    const Extent written = kTo < kTileSide ? job.to_tiles.extents[tile] : Extent{kTo, kTo};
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
          if (column < written.columns) store(result[column], to + column * job.to_tiles.column_step);
        }
      }
    }
  }
}

void transform(const Transform& job) {
  nn::with_constant<Basis::to_sums2>(job.basis, [&](auto kind) { transform_as<kind()>(job); });
}
