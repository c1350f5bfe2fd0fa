#pragma once

#include "worker/engines/cuda/kernel/loss.cuh"
#include "worker/engines/cuda/kernel/network.cuh"
#include "worker/engines/cuda/kernel/shuffle.cuh"

// One training in one thread block: shuffling, steps, validation, early stopping and the test set's predictions.
namespace qrace::cuda {

template <const Graph& kGraph>
class Training {
 public:
  /// Takes the steps of this launch, and the test set's predictions if the training has ended.
  static INLINE void advance(const Tables& tables, Run& stored_run) {
    const Memory memory{stored_run.workspace.get()};
    Run& run = block_state().run;
    begin(memory, stored_run);
    for (int done = 0; done < run.step_count && run.phase == Phase::training;) {
      const int batches = ceil_div(run.fit_size, run.batch_size), first = run.batch;
      const int count = min(run.step_count - done, batches - first);
      if (first == 0) begin_epoch();
      train_batches(memory, tables, first, first + count, run.steps.get() + done - first);
      done += count;
      if (thread() == 0) run.batch = (first + count) % batches;
      if (first + count == batches) end_epoch(memory, tables);
      __syncthreads();
    }
    if (run.phase == Phase::testing) test(memory, tables);
    Net::for_each_parameter(memory, [&](float parameter, int i) { memory.workspace[i] = parameter; });
    if (thread() == 0) {
      run.nanoseconds += nanoseconds_now();
      stored_run = run;
    }
  }

 private:
  using Net = Network<kGraph>;
  using Events = Loader<kGraph>;
  using Loss = Objective<kGraph>;
  static constexpr int kPassSize = kGraph.tiles * kTile, kParameters = kGraph.parameter_floats;

  static INLINE void begin(Memory memory, const Run& stored_run) {
    BlockState& state = block_state();
    if (threadIdx.x == 0) {
      state.zero = 0;
      state.run = stored_run;
      state.run.nanoseconds -= nanoseconds_now();
    }
    __syncthreads();
    if (thread() < kPassSize) state.penalties[thread()] = state.event_weights[thread()] = 0;
    for (int i = thread(); i < kGraph.outputs; i += kThreads) {
      memory.at<kGraph.output_units, OutputUnit>()[i] = stored_run.output_units.get()[i];
    }
    Net::for_each_parameter(memory, [&](float& parameter, int i) { parameter = memory.workspace[i]; });
    if (stored_run.epoch == 0 && stored_run.batch == 0) {
      for (int i = thread(); i < 2 * kParameters; i += kThreads) memory.workspace[kParameters + i] = 0;
    }
    Net::clear_channel_sums(memory);
    __syncthreads();
  }

  static INLINE void begin_epoch() {
    if (warp() == 0) {
      Run& run = block_state().run;
      const Bits state = shuffle(run.order.get(), run.fit_size, run.shuffle_state);
      if (lane() == 0) run.shuffle_state = state;
    }
    __syncthreads();
  }

  template <Pass kPass>
  static INLINE void load(Memory memory, const Tables& tables, unsigned number, bool with_labels) {
    const Event event = Events::template draw_noise<kPass>(number);
    if (with_labels) Events::load_labels(memory, tables, number);
    Net::template load_extras<kPass>(memory, tables, event);
    Events::template load_cells<kPass>(memory, tables, event);
    __syncthreads();
  }

  /// A batch goes forward and backward a pass at a time. Its loss only scales the gradient, which is done at the step.
  static INLINE void train_batches(Memory memory, const Tables& tables, int batch, int end_batch,
                                   const nn::Step<float>* steps) {
    const Run& run = block_state().run;
    const auto end_of = [&](int number) { return min(run.fit_size, (number + 1) * run.batch_size); };
    Net network;
    int first = batch * run.batch_size;
    unsigned event = Events::own_event(run.order.get(), first, end_of(batch));
    NOT_UNROLLED while (batch < end_batch) {
      const int next = min(first + kPassSize, end_of(batch));
      const bool ends_batch = next == end_of(batch);
      load<Pass::training>(memory, tables, event, true);
      event = Events::own_event(run.order.get(), next, end_of(batch + ends_batch));
      Net::template forward<Pass::training>(memory);
      Events::prefetch_cells(tables, event);
      Loss::add_penalties(memory, next - first);
      if (ends_batch && thread() == kThreads - 64) end_batch_sums(steps[batch], next - batch * run.batch_size);
      network.backward(memory, first == batch * run.batch_size);
      if (ends_batch) step(memory, network);
      batch += ends_batch;
      first = next;
    }
  }

  static INLINE void end_batch_sums(const nn::Step<float>& step, int size) {
    BlockState& state = block_state();
    state.step = step;
    const auto sums = Loss::take_sums();
    state.run.epoch_penalty += sums.penalty;
    state.run.epoch_weight += sums.weight;
    state.gradient_factor =
        nn::batch_factor(Loss::kLoss, sums.penalty * state.run.inverse_penalty, double(size) * kGraph.targets);
  }

  template <nn::UpdateRule kRule>
  static INLINE void step_if(Memory memory, Net& network) {
    const BlockState& state = block_state();
    if (state.run.rule != kRule) return;
    const nn::Step<float> s = state.step;
    network.step(memory, Updater<kRule, kParameters>{{s.rate, s.momentum, s.l2, s.shrink, s.direct_rate, s.correction},
                                                     state.gradient_factor,
                                                     memory.workspace});
  }

  static INLINE void step(Memory memory, Net& network) {
    network.publish(memory);
    __syncthreads();
    step_if<nn::UpdateRule::sgd>(memory, network);
    step_if<nn::UpdateRule::rmsprop>(memory, network);
    step_if<nn::UpdateRule::adadelta>(memory, network);
    step_if<nn::UpdateRule::adam>(memory, network);
    __syncthreads();
  }

  /// Adds the events to the block's sums or, given a place for them, writes their outputs there.
  static __noinline__ void score(Memory memory, Tables tables, const unsigned* events, int count, float* outputs) {
    NOT_UNROLLED for (int first = 0; first < count; first += kPassSize) {
      load<Pass::scoring>(memory, tables, Events::own_event(events, first, count), !outputs);
      Net::template forward<Pass::scoring>(memory);
      if (outputs) {
        if (thread() < min(kPassSize, count - first)) {
          for (int i = 0; i < kGraph.outputs; ++i)
            outputs[Bits(first + thread()) * kGraph.outputs + i] = Loss::output(memory, i);
        }
        __syncthreads();
      } else {
        Loss::add_penalties(memory, min(kPassSize, count - first));
      }
    }
  }

  static INLINE void end_epoch(Memory memory, const Tables& tables) {
    Run& run = block_state().run;
    // Rounding and pooling can both hide a NaN from the loss. The optimiser's state keeps it.
    bool is_broken = false;
    Net::for_each_parameter(
        memory, [&](float parameter, int i) { is_broken |= !isfinite(parameter + memory.workspace[kParameters + i]); });
    is_broken = __syncthreads_or(is_broken);
    score(memory, tables, run.validation.get(), run.validation_size, nullptr);
    if (thread() == 0) run.phase = judge_epoch(run, is_broken);
    __syncthreads();
    if (run.validation_size > 0 && run.best_epoch == run.epoch) {
      Net::for_each_parameter(memory,
                              [&](float parameter, int i) { memory.workspace[3 * kParameters + i] = parameter; });
    }
  }

  static INLINE Phase judge_epoch(Run& run, bool is_broken) {
    const double loss = Loss::loss_of({run.epoch_penalty, run.epoch_weight});
    run.epoch_penalty = run.epoch_weight = 0;
    if (is_broken || !isfinite(loss)) return Phase::diverged;
    run.curve.get()[run.epoch++] = float(loss);
    if (run.validation_size > 0) {
      const double validation_loss = Loss::loss_of(Loss::take_sums());
      if (!isfinite(validation_loss)) return Phase::diverged;
      if (run.best_epoch == 0 || validation_loss < run.best_loss) {
        run.best_loss = validation_loss;
        run.best_epoch = run.epoch;
      } else if (run.epoch - run.best_epoch >= run.patience) {
        return Phase::testing;
      }
    }
    return run.epoch == run.epochs ? Phase::testing : Phase::training;
  }

  static INLINE void test(Memory memory, const Tables& tables) {
    Run& run = block_state().run;
    if (run.validation_size > 0) {
      Net::for_each_parameter(memory,
                              [&](float& parameter, int i) { parameter = memory.workspace[3 * kParameters + i]; });
    }
    __syncthreads();
    score(memory, tables, run.test.get(), run.test_size, run.predictions.get());
    if (thread() == 0) run.phase = Phase::finished;
  }
};

}  // namespace qrace::cuda
