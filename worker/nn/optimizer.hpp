#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "worker/nn/formula_types.hpp"

namespace qrace {
class Settings;
}

namespace qrace::nn {

enum class Optimizer { sgd, rmsprop, adadelta, adam, adamw, nadam };
inline constexpr std::array<std::string_view, 6> kOptimizerNames{"sgd",  "rmsprop", "adadelta",
                                                                 "adam", "adamw",   "nadam"};

/// How the learning rate moves over a training: not at all, or down to zero.
enum class RateSchedule { constant, linear, cosine };
inline constexpr std::array<std::string_view, 3> kScheduleNames{"constant", "linear", "cosine"};

constexpr UpdateRule rule_of(Optimizer optimizer) {
  return optimizer < Optimizer::adam ? static_cast<UpdateRule>(optimizer) : UpdateRule::adam;
}

/// An optimiser with its settings.
struct OptimizerSpec {
  Optimizer optimizer = Optimizer::adamw;
  double learning_rate = 1e-3;
  RateSchedule schedule = RateSchedule::linear;
  double weight_decay = 0;
  double momentum = 0.9;
  double warmup = 0;  ///< The share of the steps over which the rate rises. The schedule has the rest.
};

/// Reads `optimizer`, `learning_rate`, `schedule`, `warmup`, `weight_decay` and `momentum`.
OptimizerSpec read_optimizer(Settings& settings);

/// Makes the steps of one training, in order.
class Stepper {
 public:
  Stepper(const OptimizerSpec& spec, std::uint64_t steps) : spec_(spec), steps_(static_cast<double>(steps)) {}

  Step<float> next();

 private:
  OptimizerSpec spec_;
  double steps_;
  double taken_ = 0;
  double momentum_product_ = 1;
  double memory_product_ = 1;
};

}  // namespace qrace::nn
