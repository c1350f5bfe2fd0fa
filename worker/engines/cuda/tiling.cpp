#include "worker/engines/cuda/tiling.hpp"

#include <algorithm>
#include <limits>
#include <vector>

// Costs are cycles of a multiprocessor, in which shared memory gives 32 floats. They only rank choices.
namespace qrace::cuda {
namespace {

constexpr double kProduct = 1;
constexpr double kBlockLoad = 4;
constexpr double kInputLoad = 2;
constexpr double kBarrier = 200;
/// Few warps cannot keep a multiprocessor busy: an idle one costs this share of a task all the same.
constexpr double kIdleWarp = 0.5;
/// A thread has 128 registers, and a block's sums take four of them.
constexpr int kMostHeldBlocks = 17;
constexpr int kMostWorkingRegisters = 42;
constexpr int kMostChunk = 8;

/// The cycles in which the warps finish so many tasks.
double makespan(int tasks, double each) { return each * (tasks + kIdleWarp * (round_up(tasks, kWarps) - tasks)); }

int span_of(const Op& op, int chunk) { return (chunk - 1) * op.stride.width + op.kernel.width; }

/// Keeps the cheapest of some variants of an operation.
struct Cheapest {
  Op op;
  double cost = std::numeric_limits<double>::infinity();

  void consider(const Op& variant, double its_cost) {
    if (its_cost < cost) *this = {variant, its_cost};
  }
};

Cheapest divide_forward(Op op) {
  Cheapest best;
  for (op.chunk = 1; op.chunk <= std::min(op.out.size.width, kMostChunk); ++op.chunk) {
    if (op.chunk > 1 && 4 * op.chunk + 2 * span_of(op, op.chunk) > kMostWorkingRegisters) break;
    const int tasks = op.panels() * op.out.lines() * ceil_div(op.out.size.width, op.chunk);
    const double strip = kInputLoad * span_of(op, op.chunk) + op.kernel.width * (kBlockLoad + kProduct * op.chunk);
    for (op.splits = 1; op.splits == 1 || (op.splits <= op.in_blocks() && op.splits * tasks <= kWarps); ++op.splits) {
      const double each = op.kernel.lines() * ceil_div(op.in_blocks(), op.splits) * strip + 8 * op.chunk + 10;
      const double adding = op.splits > 1 ? kBarrier + makespan(tasks * op.chunk, kBlockLoad * op.splits + 10) : 0;
      best.consider(op, makespan(tasks * op.splits, each) + adding + kBarrier);
    }
  }
  return best;
}

Cheapest divide_patch_forward(Op op) {
  Cheapest best;
  for (op.chunk = 1; op.chunk <= (op.pool > 1 ? 1 : 5); ++op.chunk) {
    const int tasks = op.panels() * op.out.lines() * ceil_div(op.out.size.width, op.chunk);
    const double each = op.chunk * op.pool * op.pool * (op.panel_blocks() * (kInputLoad + kProduct) + 3) +
                        kBlockLoad * op.panel_blocks() + 10;
    best.consider(op, makespan(tasks, each) + kBarrier);
  }
  return best;
}

Cheapest divide_backward(Op op) {
  if (op.in_gradient.channels == 0) return {op, 0};
  Cheapest best;
  const int width = op.in.size.width, stride = op.stride.width;
  for (int chunk = 1; chunk <= std::min(width, std::max(kMostChunk, stride)); ++chunk) {
    const int span = std::min(op.out.size.width, ceil_div(chunk + op.kernel.width - 1, stride));
    if ((chunk % stride != 0 && chunk < width) || (chunk > stride && 4 * chunk + 2 * span > kMostWorkingRegisters))
      continue;
    op.backward_chunk = chunk;
    // Only a whole line skips the products that fall off the edge.
    const double products = op.kernel.width * (chunk == width ? op.out.size.width : 1. * chunk / stride);
    const double lines = 1. * op.kernel.lines() * op.out.lines() / op.in.lines();
    const double each =
        lines * 2 * op.panels() * (kInputLoad * span + kBlockLoad * op.kernel.width + kProduct * products) +
        10 * chunk + 10;
    best.consider(
        op, makespan(ceil_div(op.in_gradient.channels, 16) * op.in.lines() * ceil_div(width, chunk), each) + kBarrier);
  }
  return best;
}

int held_blocks(const Op& op) { return op.gradient_turns() * op.gradient.task_blocks; }

/// With at most `most` blocks in a thread's registers: for good if `holds`, and otherwise at one time.
Cheapest divide_gradient(Op op, bool holds, int most) {
  Cheapest best;
  GradientTiling& tiling = op.gradient;
  tiling.in_registers = holds;
  const bool is_patch = op.kind == patch_conv_op;
  const int strip = is_patch ? 1 : op.kernel.width;
  for (tiling.chunk = 1; tiling.chunk <= (is_patch ? 1 : std::min(op.out.size.width, 6)); ++tiling.chunk) {
    const int groups = op.out.lines() * ceil_div(op.out.size.width, tiling.chunk);
    const double each_strip = is_patch ? op.pool * op.pool * (kInputLoad + kProduct)
                                       : kInputLoad * span_of(op, tiling.chunk) + kProduct * strip * tiling.chunk;
    const double each_group = kBlockLoad * tiling.chunk + 5 + (op.pool > 1 ? 2 * op.pool * op.pool : 0);
    for (tiling.task_blocks = strip; tiling.task_blocks <= std::max(strip, std::min(most, op.panel_blocks()));
         tiling.task_blocks += strip) {
      for (tiling.splits = 1;
           tiling.splits == 1 || (tiling.splits <= groups && tiling.splits * op.gradient_tasks() <= kWarps);
           ++tiling.splits) {
        if (holds && held_blocks(op) > most) continue;
        // Sums that pass through memory do so at every pass, or at every step if they are held.
        const double passing = (holds ? tiling.splits > 1 ? 0.5 : 0 : 3) * kBlockLoad * tiling.task_blocks;
        const double each =
            ceil_div(groups, tiling.splits) * (each_group + each_strip * tiling.task_blocks / strip) + passing + 5;
        best.consider(op, makespan(op.gradient_tasks() * tiling.splits, each) + kBarrier);
      }
    }
  }
  return best;
}

/// Shares the registers out among the gradients, as in a knapsack. Sums that are not held need some too.
double divide_gradients(std::span<Op> ops) {
  struct Choice {
    double cost = std::numeric_limits<double>::infinity();
    std::vector<GradientTiling> tilings;
  };
  Choice best;
  for (const int passing : {0, 3, 6}) {
    const int budget = kMostHeldBlocks - passing;
    std::vector<Choice> by_blocks(budget + 1, {.cost = 0});
    for (const Op& op : ops) {
      std::vector<Choice> next(budget + 1);
      for (int own = 0; own <= (op.has_weights() ? budget : 0); ++own) {
        if (op.has_weights() && own == 0 && passing == 0) continue;
        const Cheapest option =
            op.has_weights() ? divide_gradient(op, own > 0, own > 0 ? own : passing) : Cheapest{op, 0};
        for (int all = own; all <= budget; ++all) {
          // Of two that are as fast, the one with fewer registers wins.
          if (const double cost = by_blocks[all - own].cost + option.cost + 10 * own; cost < next[all].cost) {
            next[all] = {cost, by_blocks[all - own].tilings};
            next[all].tilings.push_back(option.op.gradient);
          }
        }
      }
      by_blocks = std::move(next);
    }
    if (by_blocks.back().cost < best.cost) best = std::move(by_blocks.back());
  }
  for (std::size_t i = 0; i < ops.size(); ++i) ops[i].gradient = best.tilings[i];
  return best.cost;
}

/// Of the passes that touch each value a few times.
double pointwise_cost(const Op& op) {
  if (op.kind == append_op) return 0;
  const double rows = 1. * op.out.positions() * op.out_channels();
  double cost = (op.pre_activations.exists() ? kBarrier + 1.5 * rows : 0) + (op.has_bias ? rows / 4 : 0);
  if (!op.has_weights()) cost += (op.kind == layer_norm_op ? 8 : 2) * kBarrier + rows * (1 + op.kernel.count());
  return cost;
}

}  // namespace

double divide_work(std::span<Op> ops) {
  double cost = 0;
  for (Op& op : ops) {
    cost += pointwise_cost(op);
    if (!op.has_weights()) continue;
    const Cheapest forward = op.kind == patch_conv_op ? divide_patch_forward(op) : divide_forward(op);
    const Cheapest backward = divide_backward(forward.op);
    op = backward.op;
    cost += forward.cost + backward.cost;
  }
  return cost + divide_gradients(ops) + 6 * kBarrier;
}

}  // namespace qrace::cuda
