// The sparse product, and the lists that it works through. Part of kernels.cpp.

/// Enough sums to hide the latency of a multiply-add, and a divisor of every 3 × 3 patch.
constexpr int kMostSparseVectors = 9;

template <int Vectors>
HWY_NOINLINE void multiply_sparse_panel(const SparseProduct& product, int first) {
  const float* b[Vectors];
  QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) {
    b[v] = product.b + product.b_vectors[first + v];
    asm("" : "+r"(b[v]));  // As in multiply_tiles.
  }
  const float* values = product.values;
  const std::int32_t* b_terms = product.b_terms;
  for (std::size_t row = 0; row < product.begins.size(); ++row) {
    std::ptrdiff_t entry = product.begins[row];
    const std::ptrdiff_t end = product.begins.data()[row + 1];
    if (entry == end) continue;
    Vector sums[Vectors];
    QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[v] = hn::Zero(kTag);
    do {
      const Vector value = hn::Set(kTag, values[entry]);
      const std::ptrdiff_t at = b_terms[entry];
      QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(value, hn::LoadU(kTag, b[v] + at), sums[v]);
    } while (++entry < end);
    float* c = product.c + product.c_rows[row];
    const std::int32_t* c_vectors = product.c_vectors + first;
    QRACE_UNROLLED for (int v = 0; v < Vectors; ++v) store(load(c + c_vectors[v]) + sums[v], c + c_vectors[v]);
  }
}

template <int Vectors = kMostSparseVectors>
HWY_INLINE void multiply_sparse_columns(const SparseProduct& product, int first, int vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return multiply_sparse_columns<Vectors - 1>(product, first, vectors);
  }
  multiply_sparse_panel<Vectors>(product, first);
}

void multiply_sparse(const SparseProduct& product) {
  const int total = static_cast<int>(product.b_vectors.size());
  for (int first = 0; first < total;) {
    const int vectors = even_part<kMostSparseVectors>(total - first);
    multiply_sparse_columns(product, first, vectors);
    first += vectors;
  }
}

void list_nonzeros(const float* matrix, int rows, int pitch, Offsets labels, const Nonzeros& list) {
  const hn::RebindToSigned<hn::ScalableTag<float>> whole_tag;
  const auto [begins, values, listed_labels] = list;
  const int last = (static_cast<int>(labels.size()) - 1) / kLanes * kLanes;
  const Mask in_last = hn::FirstN(kTag, labels.size() - last);
  std::size_t count = 0;
  for (int row = 0; row < rows; ++row, matrix += pitch) {
    begins[row] = static_cast<std::int32_t>(count);
    for (int column = 0; column <= last; column += kLanes) {
      const Vector vector = hn::LoadU(kTag, matrix + column);
      Mask listed = hn::Not(equal(vector, 0.0));
      if (column == last) listed = hn::And(listed, in_last);
      // Compress and a plain store, since CompressStore is microcoded on Zen 4.
      store(hn::Compress(vector, listed), values + count);
      const auto own_labels = hn::LoadU(whole_tag, labels.data() + column);
      hn::StoreU(hn::Compress(own_labels, hn::RebindMask(whole_tag, listed)), whole_tag, listed_labels + count);
      count += hn::CountTrue(kTag, listed);
    }
  }
  begins[rows] = static_cast<std::int32_t>(count);
}

std::size_t count_nonzeros(const float* values, std::size_t size) {
  std::size_t zeros = 0;
  for (std::size_t i = 0; i < size; i += kLanes) zeros += hn::CountTrue(kTag, equal(load(values + i), 0.0));
  return size - zeros;
}
