#pragma once

// All that the kernel needs of the hardware beyond barriers. The tests' emulator has its own version of this file.
namespace qrace::cuda {

extern __shared__ float4 shared_memory[];

/// c += a × b for a whole warp: 16 × 8 by 8 × 8, on the top 19 bits of each factor.
inline void mma(float4& c, float4 a, float2 b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
      : "r"(__float_as_uint(a.x)), "r"(__float_as_uint(a.y)), "r"(__float_as_uint(a.z)), "r"(__float_as_uint(a.w)),
        "r"(__float_as_uint(b.x)), "r"(__float_as_uint(b.y)));
}

inline unsigned value_of_lane(unsigned value, int lane) { return __shfl_sync(~0U, value, lane); }
inline bool any_lane(bool condition) { return __any_sync(~0U, condition); }
inline bool another_lane_has(unsigned value) { return __popc(__match_any_sync(~0U, value)) > 1; }

inline void* global_pointer(unsigned long address) {
  void* pointer = reinterpret_cast<void*>(address);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

inline unsigned long nanoseconds_now() {
  unsigned long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace qrace::cuda
