#include "worker/engines/cuda/placement.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "worker/engines/cuda/kernel/run.hpp"

namespace qrace::cuda {
namespace {

/// Buffers start on a line of the cache.
constexpr int kLineFloats = 32;
/// The cycles that reading or writing a float adds when it is not in shared memory.
constexpr double kGlobalCost = 1.0 / 10;
/// The uses of a small buffer, whose latency counts for more than its size.
constexpr double kBusy = 100;

enum class Lifetime { run, pass, step };

struct Request {
  int floats = 0;
  double uses = 0;  ///< Of each float in a pass.
  Lifetime lifetime = Lifetime::pass;
  Buffer place;  ///< Parameters have one in the workspace from the start.
};

class Placement {
 public:
  explicit Placement(LoweredGraph& lowered) : graph_(lowered.graph), ops_(graph_.ops, graph_.op_count) {
    for (const int floats : lowered.activation_floats) requests_.push_back({round_up(floats, kLineFloats)});
    graph_.labels = request((graph_.targets + 1) * graph_.tiles * kTile, kBusy, Lifetime::pass);
    graph_.output_units = request(2 * graph_.outputs, kBusy, Lifetime::run);
    use(graph_.input.buffer, 1);
    use(graph_.output.buffer, kBusy);
    for (Op& op : ops_) request_for(op);
  }

  double place(int shared_bytes) {
    std::vector<Request*> order;
    for (Request& each : requests_) {
      if (each.uses > 0) order.push_back(&each);
    }
    std::ranges::stable_sort(order, std::greater(), &Request::uses);

    // What lives through a pass and what lives through a step take turns in one part of shared memory.
    const int state_floats = round_up(sizeof(BlockState) / sizeof(float), kLineFloats);
    const int room = shared_bytes / static_cast<int>(sizeof(float)) - state_floats;
    int run_floats = 0, pass_floats = 0, step_floats = 0;
    double cost = 0;
    graph_.workspace_floats = 4 * graph_.parameter_floats;
    for (Request* each : order) {
      int& filled = each->lifetime == Lifetime::run    ? run_floats
                    : each->lifetime == Lifetime::pass ? pass_floats
                                                       : step_floats;
      filled += each->floats;
      if (run_floats + std::max(pass_floats, step_floats) <= room) {
        each->place = {.shared = 1, .offset = state_floats + filled - each->floats};
        continue;
      }
      filled -= each->floats;
      cost += kGlobalCost * each->floats * each->uses;
      if (!each->place.exists())
        each->place = {.offset = std::exchange(graph_.workspace_floats, graph_.workspace_floats + each->floats)};
    }
    for (Request* each : order) {
      if (each->place.shared && each->lifetime != Lifetime::run) each->place.offset += run_floats;
    }
    graph_.shared_floats = state_floats + run_floats + std::max(pass_floats, step_floats);
    resolve();
    return cost;
  }

 private:
  Buffer request(int floats, double uses, Lifetime lifetime, Buffer home = {}) {
    requests_.push_back({round_up(floats, kLineFloats), uses, lifetime, home});
    return {.offset = static_cast<int>(requests_.size()) - 1};
  }

  void use(Buffer buffer, double uses) {
    if (buffer.exists()) requests_[buffer.offset].uses += uses;
  }

  /// Operations take turns, and so share one buffer for their partial sums.
  Buffer partial_sums(int floats) {
    if (!partial_sums_.exists()) partial_sums_ = request(0, kBusy, Lifetime::pass);
    int& size = requests_[partial_sums_.offset].floats;
    size = std::max(size, floats);
    return partial_sums_;
  }

  void request_for(Op& op) {
    if (op.kind == append_op) return;
    const int chunks = op.out.lines() * ceil_div(op.out.size.width, op.chunk);
    if (op.parameter_floats() > 0) {
      op.first_parameter = std::exchange(graph_.parameter_floats,
                                         graph_.parameter_floats + round_up(op.parameter_floats(), kLineFloats));
      const double loads = op.has_weights() ? 1 + chunks * (op.in_gradient.channels > 0 ? 2 : 1) : kBusy;
      op.parameters = request(op.parameter_floats(), loads, Lifetime::run, {.offset = op.first_parameter});
    }
    if (op.vectors() > 0) op.channel_sums = request(op.channel_sum_floats(), kBusy, Lifetime::run);
    if (op.has_weights() && (!op.gradient.in_registers || op.gradient.splits > 1)) {
      const int floats = op.gradient.splits * op.weight_floats();
      op.partial_gradients =
          op.gradient.in_registers ? request(floats, 0.5, Lifetime::step) : request(floats, 2, Lifetime::run);
    }
    if (op.splits > 1) op.partial_sums = partial_sums(op.splits * op.panels() * chunks * op.chunk * kBlockFloats);
    if (op.kind == layer_norm_op) {
      op.partial_sums = partial_sums(2 * kThreads);
      op.statistics = request(2 * graph_.tiles * kTile, kBusy, Lifetime::pass);
    }
    if (op.pool > 1)
      op.winners = request(op.out.positions() * op.panels() * (op.pool == 2 ? 8 : 16), kBusy, Lifetime::pass);
    if (op.kind == max_pool_op && op.in_gradient.channels > 0)
      op.winners = request(2 * op.out.positions() * op.out_channels(), 8, Lifetime::pass);

    const double reuse = op.kind == patch_conv_op ? op.kernel.count() : op.kernel.lines();
    use(op.in.buffer, (op.has_weights() ? 2 * op.panels() * reuse : 2) + (op.in_gradient.channels > 0 ? 2 : 0));
    use(op.out.buffer, 2 + (op.has_weights() ? 1. * op.panel_blocks() / op.gradient.task_blocks : 0) +
                           (op.kind == conv_op ? reuse * ceil_div(op.in_gradient.channels, 16) : 0));
    for (const Buffer buffer : {op.shortcut.buffer, op.pre_activations, op.in_gradient.side, op.shortcut_gradient.side})
      use(buffer, 2);
  }

  void resolve() {
    const auto set = [&](auto&... buffers) {
      ((buffers = buffers.exists() ? requests_[buffers.offset].place : buffers), ...);
    };
    set(graph_.input.buffer, graph_.output.buffer, graph_.labels, graph_.output_units);
    for (Op& op : ops_) {
      set(op.in.buffer, op.out.buffer, op.shortcut.buffer, op.in_gradient.side, op.shortcut_gradient.side,
          op.parameters, op.partial_sums, op.partial_gradients, op.channel_sums, op.pre_activations, op.statistics,
          op.winners);
    }
  }

  Graph& graph_;
  std::span<Op> ops_;
  std::vector<Request> requests_;
  Buffer partial_sums_;
};

}  // namespace

double place_buffers(LoweredGraph& lowered, int shared_bytes) { return Placement(lowered).place(shared_bytes); }

}  // namespace qrace::cuda
