#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "worker/network/extras.hpp"
#include "worker/network/network.hpp"
#include "worker/network/optimizer.hpp"

namespace qrace {

/// One pass of every member of a cohort over its own events. Its sizes and its rule are the same in all epochs.
struct Epoch {
  std::span<const std::uint32_t> events;  ///< [member][position], in the order of training.
  std::size_t batch_size = 1;             ///< The last batch may be smaller.
  UpdateRule rule = UpdateRule::adam;
  std::span<const Step<float>> steps;  ///< [batch][member]
  /// An engine may ask this within a long batch. Once it says no, the cohort is of no more use.
  std::function<bool()> go_on;
};

/// Networks of one architecture that move in step on a device. Each member has its own weights, scaling, events and
/// optimiser state, and none can affect another. Calls that return values wait for the device.
class Cohort {
 public:
  virtual ~Cohort() = default;

  /// What `epoch` points to must last until `end_epoch`.
  virtual void begin_epoch(const Epoch& epoch) = 0;
  /// Takes one step down the data's loss on the numbered batch, without waiting for the device.
  virtual void train_batch(std::size_t batch) = 0;
  /// Each member's sum of weighted penalties over the epoch.
  virtual std::vector<double> end_epoch() = 0;

  /// The unscaled outputs, [member][event][output], for `events`, which are [member][event].
  virtual std::vector<float> forward(std::span<const std::uint32_t> events) = 0;
  /// Takes one step down any objective, given its gradient at the outputs of the last `forward`, and a step a member.
  virtual void descend(std::span<const float> gradient, UpdateRule rule, std::span<const Step<float>> steps) = 0;
  /// The events a member for which `forward` is fastest.
  virtual std::size_t slice_size() const = 0;

  virtual std::vector<float> weights(std::size_t member) const = 0;
  /// Dismisses all but `members`, which are in rising order and are then numbered from 0. Not within an epoch.
  virtual void keep(std::span<const std::size_t> members) = 0;
};

/// A device that holds a data set, for one thread. It throws MachineError or std::bad_alloc when the device fails.
class Engine {
 public:
  explicit Engine(const Dataset& data) : data_(data), extras_(data) {}
  virtual ~Engine() = default;

  /// How many members of a cohort should fit the memory that is free now. It is an estimate, and at least 1.
  virtual std::size_t room(const Architecture& /*architecture*/, std::size_t /*batch_size*/) const {
    return std::numeric_limits<std::size_t>::max();
  }
  /// Copies `networks`, which share an architecture, to the device. The engine must outlive the cohort.
  virtual std::unique_ptr<Cohort> enlist(std::span<const Network> networks) = 0;

  const Dataset& data() const { return data_; }
  Extras& extras() { return extras_; }

 private:
  const Dataset& data_;
  Extras extras_;
};

}  // namespace qrace
