#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/base/random.hpp"
#include "common/protocol/device.hpp"
#include "worker/nn/extras.hpp"
#include "worker/nn/loss.hpp"
#include "worker/nn/network.hpp"
#include "worker/nn/optimizer.hpp"

namespace qrace::engines {

/// Numbers of events in a Dataset.
using Events = std::span<const std::uint32_t>;

/// [event][output], in the file's units. Those of a classifier are logits.
using Predictions = std::vector<double>;

/// Asked often during long work, which stops once it says no.
using GoOn = std::function<bool()>;

struct BatchSpec {
  std::size_t size = 32;  ///< The last batch of an epoch may be smaller.
  std::size_t epochs = 50;
  std::size_t patience = 0;  ///< With events to validate on: stop after so many epochs without a better loss on them.

  std::size_t count(std::size_t events) const { return (events + size - 1) / size; }
};

/// One training, with every random choice made but the order of its batches.
struct TrainingPlan {
  nn::Network initial;
  std::vector<std::uint32_t> fit;
  std::vector<std::uint32_t> validate;  ///< Empty without early stopping.
  Events test;                          ///< Only predicted, once the training has ended.
  nn::OptimizerSpec optimizer;
  BatchSpec batches;
  Random shuffle{0};  ///< Each epoch reorders `fit` by `sample_to_front`, so every engine sees the same batches.
  /// What the steps descend, and what validation and the curve measure. Never a relative loss under `log_targets`.
  data::Loss loss = data::Loss::rmse;
  Seed noise = 0;  ///< For nn::event_key.

  nn::Objective objective() const { return {loss, initial.architecture.log_targets}; }
};

struct TrainingResult {
  bool diverged = false;
  std::vector<float> curve;  ///< The training loss of each epoch.
  nn::Network network;       ///< After early stopping, as it was at its best epoch.
  Predictions predictions;   ///< For the plan's `test`; empty if it diverged.
};

/// Watches over the plans of one call of Engine::train, which it knows by their position.
struct Supervisor {
  /// False once a plan is cancelled. The engine asks many times a second, and reports nothing more for it.
  std::function<bool(std::size_t)> wanted;
  std::function<void(std::size_t, TrainingResult)> finish;
  /// An engine that shares its device gives the seconds that a plan has had of it so far, in place of the wall's.
  std::function<void(std::size_t, double)> set_seconds = [](std::size_t, double) {};
};

/// Trains networks on a device that holds a data set. One thread uses it. It throws MachineError or std::bad_alloc when
/// the device fails.
class Engine {
 public:
  explicit Engine(const data::Dataset& data) : data_(data), extras_(data) {}
  virtual ~Engine() = default;

  virtual protocol::Device kind() const = 0;

  /// Depends on the architecture and the kind of hardware alone, and never on the load.
  virtual bool supports(const nn::Architecture& architecture) const = 0;

  /// How many plans should fit the memory that is free now. It is an estimate, and at least 1.
  virtual std::size_t room(const nn::Architecture& /*architecture*/, std::size_t /*batch_size*/) const {
    return std::numeric_limits<std::size_t>::max();
  }

  /// The plans share an architecture, a loss, an update rule, a batch size, and the sizes of their sets of events. None
  /// can affect another. Each is finished as soon as it ends.
  virtual void train(std::span<const TrainingPlan> plans, const Supervisor& supervisor) = 0;

  /// The data need no targets. Returns nothing once `go_on` says no.
  virtual std::optional<Predictions> predict(const nn::Network& network, Events events, const GoOn& go_on) = 0;

  const data::Dataset& data() const { return data_; }
  nn::Extras& extras() { return extras_; }

 private:
  const data::Dataset& data_;
  nn::Extras extras_;
};

/// Makes an engine for one thread.
using EngineMaker = std::function<std::unique_ptr<Engine>()>;

}  // namespace qrace::engines
