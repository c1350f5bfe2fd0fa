// The dense product and the transposition. Part of kernels.cpp.

constexpr int kMostTileVectors = kRegisters == 32 ? 4 : 3;

/// A tile's sums share the registers with one row of b and one value of a. Its rows each need a pointer too.
constexpr int most_tile_rows(int vectors) { return std::min(9, (kRegisters - 1 - vectors) / vectors); }

/// Works out `tiles` tiles of Rows × Vectors, one below the other.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const Product& product, int row, int column, int tiles) {
  const std::int32_t* a_terms = product.a_terms.data();
  const std::int32_t* b_terms = product.b_terms;
  const std::size_t terms = product.a_terms.size();
  const float* b = product.b + column;
  float* const c = product.c + column;
  for (; tiles > 0; --tiles, row += Rows) {
    const float* a[Rows];
    Vector sums[Rows][Vectors];
    QRACE_UNROLLED for (int r = 0; r < Rows; ++r) {
      a[r] = product.a + product.a_rows[row + r];
      // Hides that the rows share a base, or the compiler adds it anew for every term.
      asm("" : "+r"(a[r]));
      QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(kTag);
    }
    std::size_t term = 0;
    do {
      const std::ptrdiff_t at = a_terms[term];
      const float* b_row = b + b_terms[term];
      Vector factors[Vectors];
      QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) factors[v] = hn::LoadU(kTag, b_row + v * kLanes);
      QRACE_UNROLLED for (int r = 0; r < Rows; ++r) {
        const Vector value = hn::Set(kTag, a[r][at]);
        QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(value, factors[v], sums[r][v]);
      }
    } while (++term < terms);

    const std::int32_t* c_rows = product.c_rows + row;
    if (const float* bias = product.bias; bias || product.adds) {
      QRACE_UNROLLED for (int r = 0; r < Rows; ++r) {
        float* to = c + c_rows[r];
        const float* base = bias ? bias + column : to;
        QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) store(load(base + v * kLanes) + sums[r][v], to + v * kLanes);
      }
    } else {
      QRACE_UNROLLED for (int r = 0; r < Rows; ++r) {
        float* to = c + c_rows[r];
        QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) store(sums[r][v], to + v * kLanes);
      }
    }
  }
}

/// Covers all rows with tiles of Rows and of one row less, since a last tile of few rows would wait on its own sums.
template <int Vectors, int Rows = most_tile_rows(Vectors)>
HWY_INLINE void multiply_panel(const Product& product, int column, int tiles) {
  const int rows = static_cast<int>(product.a_rows.size());
  const int tall = rows - tiles * (Rows - 1);
  if constexpr (Rows > 1) {
    if (tall <= 0) return multiply_panel<Vectors, Rows - 1>(product, column, tiles);
    if (tall < tiles) multiply_tiles<Rows - 1, Vectors>(product, tall * Rows, column, tiles - tall);
  }
  multiply_tiles<Rows, Vectors>(product, 0, column, tall);
}

template <int Vectors = kMostTileVectors>
HWY_INLINE void multiply_columns(const Product& product, int column, int vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return multiply_columns<Vectors - 1>(product, column, vectors);
  }
  constexpr int kRows = most_tile_rows(Vectors);
  multiply_panel<Vectors>(product, column, (static_cast<int>(product.a_rows.size()) + kRows - 1) / kRows);
}

void multiply(const Product& product) {
  for (int column = 0; column < product.columns;) {
    const int vectors = even_part<kMostTileVectors>((product.columns - column) / kLanes);
    multiply_columns(product, column, vectors);
    column += vectors * kLanes;
  }
}

/// Transposes a square of vectors. Dealing the even and the odd lanes apart, log₂(lanes) times over, does that.
HWY_INLINE void transpose_square([[maybe_unused]] Vector (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  QRACE_UNROLLED for (int round = 1; round < kLanes; round *= 2) {
    Vector dealt[kLanes];
    QRACE_UNROLLED for (int i = 0; i < kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(kTag, square[2 * i + 1], square[2 * i]);
      dealt[i + kLanes / 2] = hn::ConcatOdd(kTag, square[2 * i + 1], square[2 * i]);
    }
    QRACE_UNROLLED for (int i = 0; i < kLanes; ++i) square[i] = dealt[i];
  }
#endif
}

void transpose(const float* from, int rows, int columns, float* to) {
  const std::ptrdiff_t pitch = (rows + kLanes - 1) / kLanes * kLanes;
  for (std::ptrdiff_t column = 0; column < columns; column += kLanes) {
    for (std::ptrdiff_t row = 0; row < rows; row += kLanes) {
      Vector square[kLanes];
      QRACE_UNROLLED for (int i = 0; i < kLanes; ++i) {
        square[i] = row + i < rows ? hn::LoadU(kTag, from + (row + i) * columns + column) : hn::Zero(kTag);
      }
      transpose_square(square);
      QRACE_UNROLLED for (int i = 0; i < kLanes; ++i) store(square[i], to + (column + i) * pitch + row);
    }
  }
}
