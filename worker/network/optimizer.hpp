#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace qrace {

class Settings;

enum class Optimizer { sgd, rmsprop, adadelta, adam, adamw, nadam };
inline constexpr std::array<std::string_view, 6> kOptimizerNames{"sgd",  "rmsprop", "adadelta",
                                                                 "adam", "adamw",   "nadam"};

/// How the learning rate moves over a training: not at all, or down to zero.
enum class RateSchedule { constant, linear, cosine };
inline constexpr std::array<std::string_view, 3> kScheduleNames{"constant", "linear", "cosine"};

/// The formula that moves a weight. The three Adams share one, and differ in their Steps.
enum class UpdateRule { sgd, rmsprop, adadelta, adam };

constexpr UpdateRule rule_of(Optimizer optimizer) {
  return optimizer < Optimizer::adam ? static_cast<UpdateRule>(optimizer) : UpdateRule::adam;
}

/// How much of its mean square each rule keeps from step to step. These are PyTorch's defaults.
inline constexpr double kRmspropMemory = 0.99;
inline constexpr double kAdadeltaMemory = 0.9;
inline constexpr double kAdamMemory = 0.999;

/// The numbers that the update of one instance needs at one step. The host works them out ahead, so a device keeps no
/// count of steps.
template <class Value>
struct Step {
  Value rate;
  Value momentum;
  Value l2;           ///< Weight decay that joins the gradient.
  Value shrink;       ///< Weight decay as a factor on the weight.
  Value direct_rate;  ///< NAdam's rate for the gradient itself.
  Value correction;   ///< Adam's factor on the root mean square, for its start at zero.
};

/// An optimiser with its settings.
struct Descent {
  Optimizer optimizer = Optimizer::adamw;
  double learning_rate = 1e-3;
  RateSchedule schedule = RateSchedule::linear;
  double weight_decay = 0;
  double momentum = 0.9;
};

/// Reads `optimizer`, `learning_rate`, `schedule`, `weight_decay` and `momentum`.
Descent read_descent(Settings& settings);

/// Makes the steps of one training, in order.
class Stepper {
 public:
  Stepper(const Descent& descent, std::uint64_t steps) : descent_(descent), steps_(static_cast<double>(steps)) {}

  Step<float> next();

 private:
  Descent descent_;
  double steps_;
  double taken_ = 0;
  double momentum_product_ = 1;
  double memory_product_ = 1;
};

}  // namespace qrace
