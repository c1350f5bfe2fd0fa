#pragma once

// Stands in for the kernel's file of this name, and for what CUDA itself declares.
#include <math.h>

#include "tests/cuda/emulator.hpp"

#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define threadIdx qrace::emulator::thread_index

struct float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

inline int min(int a, int b) { return a < b ? a : b; }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline void __syncthreads() { qrace::emulator::barrier(false); }
inline int __syncthreads_or(int vote) { return qrace::emulator::barrier(vote); }
inline void __syncwarp() { qrace::emulator::gather(0); }

namespace qrace::cuda {

using emulator::shared_memory;

inline void mma(float4& c, float4 a, float2 b) { emulator::multiply_add(&c.x, &a.x, &b.x); }

inline int lanes_with(unsigned value, unsigned own) {
  const unsigned* all = emulator::gather(own);
  int count = 0;
  for (int lane = 0; lane < 32; ++lane) count += all[lane] == value;
  return count;
}

inline unsigned value_of_lane(unsigned value, int lane) { return emulator::gather(value)[lane]; }
inline bool any_lane(bool condition) { return lanes_with(1, condition) > 0; }
inline bool another_lane_has(unsigned value) { return lanes_with(value, value) > 1; }
inline void* global_pointer(unsigned long address) { return reinterpret_cast<void*>(address); }
inline void prefetch(const void*) {}
inline unsigned long nanoseconds_now() { return emulator::nanoseconds(); }

}  // namespace qrace::cuda
