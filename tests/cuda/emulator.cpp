#include "tests/cuda/emulator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <span>
#include <vector>

namespace qrace::emulator {

Index thread_index;
void* shared_memory;

namespace {

constexpr unsigned kLanes = 32;
constexpr std::size_t kStackBytes = 128 << 10;

enum class Wait { none, barrier, gather, product, end };

struct Thread {
  boost::context::fiber fiber;
  boost::context::fiber scheduler;
  Wait wait = Wait::none;
  unsigned word = 0;
  float* c = nullptr;
  const float* a = nullptr;
  const float* b = nullptr;
};

std::vector<Thread> threads;
std::array<unsigned, kLanes> gathered;
bool any_vote = false;

void require(bool condition, const char* problem) {
  if (condition) return;
  std::fprintf(stderr, "the emulated GPU stopped: %s\n", problem);
  std::abort();
}

Thread& self() { return threads[thread_index.x]; }

void wait_for(Wait wait) {
  Thread& thread = self();
  thread.wait = wait;
  thread.scheduler = std::move(thread.scheduler).resume();
}

/// The fragments are laid out as PTX's manual gives them.
void multiply(std::span<Thread> lanes) {
  const auto tf32 = [](float x) { return std::bit_cast<float>(std::bit_cast<unsigned>(x) & ~0x1fffU); };
  std::array<std::array<float, 8>, 16> left{};
  std::array<std::array<float, 8>, 8> right{};
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    for (unsigned i = 0; i < 4; ++i) left[lane / 4 + i % 2 * 8][lane % 4 + i / 2 * 4] = tf32(lanes[lane].a[i]);
    for (unsigned i = 0; i < 2; ++i) right[lane % 4 + 4 * i][lane / 4] = tf32(lanes[lane].b[i]);
  }
  for (unsigned row = 0; row < 16; ++row) {
    std::array<float, 8> sums{};
    for (unsigned k = 0; k < 8; ++k) {
      for (unsigned column = 0; column < 8; ++column) sums[column] += left[row][k] * right[k][column];
    }
    for (unsigned column = 0; column < 8; ++column)
      lanes[row % 8 * 4 + column / 2].c[row / 8 * 2 + column % 2] += sums[column];
  }
}

/// Until it is at a barrier or has ended.
void run_warp(unsigned warp, bool falling_order) {
  const auto lanes = std::span(threads).subspan(warp * kLanes, kLanes);
  while (true) {
    for (unsigned i = 0; i < kLanes; ++i) {
      thread_index.x = warp * kLanes + (falling_order ? kLanes - 1 - i : i);
      Thread& thread = self();
      thread.fiber = std::move(thread.fiber).resume();
    }
    const Wait wait = lanes[0].wait;
    require(std::ranges::count(lanes, wait, &Thread::wait) == kLanes, "the lanes of a warp wait for unlike things");
    if (wait == Wait::product) {
      multiply(lanes);
    } else if (wait == Wait::gather) {
      std::ranges::transform(lanes, gathered.begin(), &Thread::word);
    } else {
      return;
    }
  }
}

}  // namespace

bool barrier(bool vote) {
  self().word = vote;
  wait_for(Wait::barrier);
  return any_vote;
}

const unsigned* gather(unsigned word) {
  self().word = word;
  wait_for(Wait::gather);
  return gathered.data();
}

void multiply_add(float* c, const float* a, const float* b) {
  Thread& thread = self();
  thread.c = c;
  thread.a = a;
  thread.b = b;
  wait_for(Wait::product);
}

unsigned long nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void run_block(void (*kernel)(void*), void* argument, unsigned count, unsigned shared_bytes, bool falling_order) {
  // A kernel that reads what it has not written gets NaNs, and one that writes past its end is caught.
  constexpr std::size_t kGuardFloats = 1024;
  constexpr unsigned kUnwritten = std::numeric_limits<unsigned>::max() - 0xffff;
  std::vector<unsigned> shared(shared_bytes / sizeof(float) + kGuardFloats, kUnwritten);
  shared_memory = shared.data();

  static boost::context::pooled_fixedsize_stack stacks(kStackBytes);
  threads.resize(count);
  for (Thread& thread : threads) {
    thread.fiber = boost::context::fiber(std::allocator_arg, stacks,
                                         [&thread, kernel, argument](boost::context::fiber&& scheduler) {
                                           thread.scheduler = std::move(scheduler);
                                           kernel(argument);
                                           thread.wait = Wait::end;
                                           return std::move(thread.scheduler);
                                         });
  }
  const unsigned warps = count / kLanes;
  do {
    for (unsigned i = 0; i < warps; ++i) run_warp(falling_order ? warps - 1 - i : i, falling_order);
    require(std::ranges::count(threads, threads[0].wait, &Thread::wait) == count, "some warps missed a barrier");
    any_vote = std::ranges::any_of(threads, &Thread::word);
  } while (threads[0].wait != Wait::end);
  require(std::ranges::count(std::span(shared).last(kGuardFloats), kUnwritten) == kGuardFloats,
          "a write went past shared memory");
}

}  // namespace qrace::emulator
