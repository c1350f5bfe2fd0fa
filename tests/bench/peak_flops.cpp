// Prints the GFLOP/s of one x86 core on multiply-adds that touch no memory, with the vectors that the CPU engine uses.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "worker/engines/cpu/kernels.hpp"

namespace {

constexpr int kRounds = 5'000'000;
constexpr int kChains = 12;

/// Returns false where it knows no such instruction. Assembly, since a compiler would see that the work is useless.
bool multiply_and_add([[maybe_unused]] int lanes) {
#ifdef __x86_64__
#define QRACE_CHAINS(kind) \
  ".irp chain,0,1,2,3,4,5,6,7,8,9,10,11\n vfmadd231ps %%" kind "15, %%" kind "15, %%" kind "\\chain\n .endr"
  if (lanes < 8) return false;
  asm volatile("vzeroall" :);
  for (int round = 0; lanes == 16 && round < kRounds; ++round) asm volatile(QRACE_CHAINS("zmm") :);
  for (int round = 0; lanes == 8 && round < kRounds; ++round) asm volatile(QRACE_CHAINS("ymm") :);
  asm volatile("vzeroall" ::
                   : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                     "xmm12", "xmm13", "xmm14", "xmm15");
  return true;
#else
  return false;
#endif
}

}  // namespace

int main() {
  const int lanes = qrace::cpu::kernels().lanes;
  double best = 0;
  for (int trial = 0; trial < 10; ++trial) {
    const std::clock_t start = std::clock();
    if (!multiply_and_add(lanes)) break;
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    best = std::max(best, 2e-9 * lanes * kChains * kRounds / seconds);
  }
  fmt::print("{:.1f}\n", best);
}
