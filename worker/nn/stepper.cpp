#include <cmath>
#include <numbers>

#include "worker/nn/optimizer.hpp"

namespace qrace::nn {
namespace {

double share_of_rate(RateSchedule schedule, double progress) {
  if (schedule == RateSchedule::linear) return 1 - progress;
  return schedule == RateSchedule::cosine ? 0.5 * (1 + std::cos(std::numbers::pi * progress)) : 1;
}

/// NAdam raises its momentum from half of the given one, at PyTorch's default pace.
double nadam_momentum(double momentum, double step) { return momentum * (1 - 0.5 * std::pow(0.96, 0.004 * step)); }

}  // namespace

Step<float> Stepper::next() {
  const auto [optimizer, learning_rate, schedule, weight_decay, momentum, warmup] = spec_;
  const double rising = std::round(warmup * steps_);
  const double scheduled =
      learning_rate *
      (taken_ < rising ? (taken_ + 1) / rising : share_of_rate(schedule, (taken_ - rising) / (steps_ - rising)));
  ++taken_;
  memory_product_ *= kAdamMemory;

  double rate = scheduled;
  double direct_rate = 0;
  if (optimizer == Optimizer::nadam) {
    const double now = nadam_momentum(momentum, taken_);
    const double ahead = nadam_momentum(momentum, taken_ + 1);
    momentum_product_ *= now;
    rate *= ahead / (1 - momentum_product_ * ahead);
    direct_rate = scheduled * (1 - now) / (1 - momentum_product_);
  } else if (rule_of(optimizer) == UpdateRule::adam) {
    momentum_product_ *= momentum;
    rate /= 1 - momentum_product_;
  }
  // Left to shrink, the products would end as denormal numbers, which are slow.
  if (momentum_product_ < 1e-30) momentum_product_ = 0;
  if (memory_product_ < 1e-30) memory_product_ = 0;

  const bool decoupled = optimizer == Optimizer::adamw;
  return {.rate = static_cast<float>(rate),
          .momentum = static_cast<float>(momentum),
          .l2 = static_cast<float>(decoupled ? 0 : weight_decay),
          .shrink = static_cast<float>(decoupled ? 1 - scheduled * weight_decay : 1),
          .direct_rate = static_cast<float>(direct_rate),
          .correction = static_cast<float>(1 / std::sqrt(1 - memory_product_))};
}

}  // namespace qrace::nn
