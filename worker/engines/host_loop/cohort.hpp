#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "worker/engines/engine.hpp"

namespace qrace::host_loop {

/// One pass of every member of a cohort over its own events. Its sizes and its rule are the same in all epochs.
struct Epoch {
  std::span<const std::uint32_t> events;  ///< [member][position], in the order of training.
  std::size_t batch_size = 1;             ///< The last batch may be smaller.
  nn::UpdateRule rule = nn::UpdateRule::adam;
  std::span<const nn::Step<float>> steps;  ///< [batch][member]
  /// An engine may ask this within a long batch. Once it says no, the cohort is of no more use.
  std::function<bool()> go_on;
  nn::Objective objective;
  std::span<const std::uint32_t> keys;  ///< The nn::event_key of each of `events`; empty unless the network is noisy.
};

/// Networks of one architecture that move in step on a device. Each member has its own weights, scaling, events and
/// optimiser state, and none can affect another. Calls that return values wait for the device.
class Cohort {
 public:
  virtual ~Cohort() = default;

  /// What `epoch` points to must last until `end_epoch`.
  virtual void begin_epoch(const Epoch& epoch) = 0;
  /// Takes one step down the epoch's objective on the numbered batch, without waiting for the device.
  virtual void train_batch(std::size_t batch) = 0;
  /// Each member's sum of weighted penalties over the epoch.
  virtual std::vector<double> end_epoch() = 0;

  /// The unscaled outputs, [member][event][output], for `events`, which are [member][event]. It predicts, so there is
  /// no noise, and batch normalisation goes by its running statistics.
  virtual std::vector<float> forward(std::span<const std::uint32_t> events) = 0;
  /// Takes one step down any objective, given its gradient at the outputs of the last `forward`, and a step a member.
  /// Not for networks with batch normalisation.
  virtual void descend(std::span<const float> gradient, nn::UpdateRule rule,
                       std::span<const nn::Step<float>> steps) = 0;
  /// The events a member for which `forward` is fastest.
  virtual std::size_t slice_size() const = 0;

  /// As Network::weights.
  virtual std::vector<float> weights(std::size_t member) const = 0;
  /// Dismisses all but `members`, which are in rising order and are then numbered from 0. Not within an epoch.
  virtual void keep(std::span<const std::size_t> members) = 0;
};

/// An engine whose device takes one batch at a time, while the host runs the training loop.
class CohortEngine : public engines::Engine {
 public:
  using Engine::Engine;

  /// Copies `networks`, which share an architecture, to the device. The engine must outlive the cohort.
  virtual std::unique_ptr<Cohort> make_cohort(std::span<const nn::Network> networks) = 0;

  void train(std::span<const engines::TrainingPlan> plans, const engines::Supervisor& supervisor) override;

  std::optional<engines::Predictions> predict(const nn::Network& network, engines::Events events,
                                              const engines::GoOn& go_on) override {
    return predict_each({&network, 1}, {&events, 1}, go_on);
  }

  /// For networks of one architecture, each with as many events of its own: [network][event][output].
  std::optional<engines::Predictions> predict_each(std::span<const nn::Network> networks,
                                                   std::span<const engines::Events> events, const engines::GoOn& go_on);
};

}  // namespace qrace::host_loop
