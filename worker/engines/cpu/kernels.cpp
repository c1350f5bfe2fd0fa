#include "worker/engines/cpu/kernels.hpp"

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/predicate.hpp>
#include <cstdlib>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "common/base/error.hpp"
#include "worker/nn/noise.hpp"

// Each further target costs compile time, and these are the ones that clusters have. The kernels also hold vectors in
// arrays, which those of unknown length (SVE, RISC-V) do not allow.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_SCALAR))
#define HWY_BROKEN_EMU128 1
#define HWY_COMPILE_ALL_ATTAINABLE
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/engines/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// It must come first.
#include <hwy/highway.h>
// It needs both.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace qrace::cpu::HWY_NAMESPACE {
namespace {

#include "worker/engines/cpu/vector-inl.hpp"
#include "worker/nn/formulas-inl.hpp"
// The kernels, which need the above.
#include "worker/engines/cpu/channel-inl.hpp"
#include "worker/engines/cpu/pointwise-inl.hpp"
#include "worker/engines/cpu/product-inl.hpp"
#include "worker/engines/cpu/sparse-inl.hpp"
#include "worker/engines/cpu/transform-inl.hpp"

constexpr const char* kName = HWY_TARGET == HWY_AVX3   ? "AVX-512"
                              : HWY_TARGET == HWY_AVX2 ? "AVX2"
                              : HWY_TARGET == HWY_NEON ? "NEON"
                                                       : "scalar";

constexpr Kernels kKernels{
    kName,   kLanes, multiply, multiply_sparse, list_nonzeros, count_nonzeros, transpose, transform,
    rescale, pool,   unpool,   update,          correlate,     map_channels,   total,     average,
    spread,  drop,   add,      scale_cells};

const Kernels* target_kernels() { return &kKernels; }

}  // namespace
}  // namespace qrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qrace::cpu {
namespace {

HWY_EXPORT(target_kernels);

const Kernels& choose_kernels() {
  const char* named = std::getenv("QRACE_VECTORS");
  if (!named || !*named) return *HWY_DYNAMIC_DISPATCH(target_kernels)();
  std::string names;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::GetChosenTarget().Update(target);
    const Kernels& found = *HWY_DYNAMIC_DISPATCH(target_kernels)();
    if (boost::iequals(named, found.instruction_set)) return found;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", found.instruction_set);
  }
  throw InputError("QRACE_VECTORS is \"{}\"; unset it, or name one that this processor has: {}", named, names);
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

}  // namespace qrace::cpu
#endif
