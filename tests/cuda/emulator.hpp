#pragma once

// Runs a CUDA thread block on a CPU, with a fiber for each thread. One warp runs alone from barrier to barrier, and
// warps and lanes go in rising or in falling order, so a missing barrier changes the result. It knows nothing of
// alignment or of speed.
namespace qrace::emulator {

struct Index {
  unsigned x;
};

// These are what a kernel calls.
extern Index thread_index;
extern void* shared_memory;
/// Returns whether any thread's `vote` was true.
bool barrier(bool vote);
/// Waits for the whole warp, and returns each lane's word.
const unsigned* gather(unsigned word);
/// PTX's mma.m16n8k8 for TF32, on this lane's fragments.
void multiply_add(float* c, const float* a, const float* b);
unsigned long nanoseconds();

/// Runs `kernel(argument)` on every thread. One block runs at a time. Ends the process if threads wait at unlike
/// places.
void run_block(void (*kernel)(void*), void* argument, unsigned threads, unsigned shared_bytes, bool falling_order);

}  // namespace qrace::emulator
