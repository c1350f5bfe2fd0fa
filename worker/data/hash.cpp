#include "worker/data/hash.hpp"

#include <bit>

// The targets of worker/engines/cpu/kernels.cpp, as Highway has one choice for the whole program.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_SCALAR))
#define HWY_BROKEN_EMU128 1
#define HWY_COMPILE_ALL_ATTAINABLE
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/data/hash.cpp"
#include <hwy/foreach_target.h>
// It must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qrace::data::HWY_NAMESPACE {

/// The terms of the sum do not wait for each other, so it runs at the speed of memory.
template <class T>
Seed hash_any(Seed seed, std::span<const T> values) {
  std::size_t i = 0;
  std::uint64_t sum = 0;
#if HWY_TARGET != HWY_SCALAR
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<T> narrow;
  const hn::ScalableTag<std::uint64_t> wide;
  const std::size_t step = hn::Lanes(narrow);
  auto sums = hn::Zero(wide);
  auto places = hn::Mul(hn::Iota(wide, 0), hn::Set(wide, 2 * kGoldenRatio));
  for (; i + step <= values.size(); i += step) {
    auto pairs = hn::BitCast(wide, hn::Add(hn::LoadU(narrow, &values[i]), hn::Zero(narrow)));
    pairs = hn::Add(hn::RotateRight<32>(pairs), places);
    places = hn::Add(places, hn::Set(wide, step * kGoldenRatio));
    // `scramble`, for a vector.
    pairs = hn::Mul(hn::Xor(pairs, hn::ShiftRight<30>(pairs)), hn::Set(wide, 0xbf58476d1ce4e5b9));
    pairs = hn::Mul(hn::Xor(pairs, hn::ShiftRight<27>(pairs)), hn::Set(wide, 0x94d049bb133111eb));
    sums = hn::Add(sums, hn::Xor(pairs, hn::ShiftRight<31>(pairs)));
  }
  sum = hn::GetLane(hn::SumOfLanes(wide, sums));
#endif
  const auto bits = [&](std::size_t at) -> std::uint64_t { return std::bit_cast<std::uint32_t>(values[at] + T{0}); };
  for (; i + 1 < values.size(); i += 2) sum += scramble((bits(i) << 32 | bits(i + 1)) + i * kGoldenRatio);
  if (values.size() % 2) seed = split(seed, bits(values.size() - 1));
  return split(split(seed, values.size()), sum);
}

Seed hash_floats(Seed seed, std::span<const float> values) { return hash_any(seed, values); }
Seed hash_wholes(Seed seed, std::span<const std::uint32_t> values) { return hash_any(seed, values); }

}  // namespace qrace::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qrace::data {

HWY_EXPORT(hash_floats);
HWY_EXPORT(hash_wholes);

Seed hash_values(Seed seed, std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(hash_floats)(seed, values); }

Seed hash_values(Seed seed, std::span<const std::uint32_t> values) {
  return HWY_DYNAMIC_DISPATCH(hash_wholes)(seed, values);
}

}  // namespace qrace::data
#endif
