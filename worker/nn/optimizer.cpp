#include "worker/nn/optimizer.hpp"

#include "common/base/settings.hpp"

namespace qrace::nn {
namespace {

double default_learning_rate(Optimizer optimizer) {
  if (optimizer == Optimizer::adadelta) return 1;
  return optimizer == Optimizer::sgd ? 1e-2 : 1e-3;
}

}  // namespace

OptimizerSpec read_optimizer(Settings& settings) {
  OptimizerSpec spec;
  spec.optimizer = settings.choice("optimizer", kOptimizerNames, spec.optimizer);
  spec.learning_rate = settings.number("learning_rate", kPositive, default_learning_rate(spec.optimizer));
  spec.schedule = settings.choice("schedule", kScheduleNames, spec.schedule);
  spec.weight_decay = settings.number("weight_decay", kNonNegative, spec.weight_decay);
  spec.momentum =
      settings.number("momentum", kFraction, rule_of(spec.optimizer) == UpdateRule::adam ? spec.momentum : 0);
  // Adadelta has none. A grid may still cross it with momenta, and its candidates then merge.
  if (spec.optimizer == Optimizer::adadelta) settings.resolve_as("momentum", 0);
  // Recorded only where it has an effect, so that it renames no other candidate.
  if (settings.has("warmup")) spec.warmup = Settings(settings).number("warmup", kFraction);
  if (spec.warmup > 0) settings.resolve_as("warmup", spec.warmup);
  return spec;
}

}  // namespace qrace::nn
