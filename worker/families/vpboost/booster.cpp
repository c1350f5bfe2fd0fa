#include "worker/families/vpboost/booster.hpp"

#include <algorithm>
#include <cmath>

#include "worker/nn/loss.hpp"

namespace qrace::vpboost {
namespace {

using Verdict = Trial::Verdict;

constexpr double kLeastRatio = 0.1;
constexpr double kGoodRatio = 0.75;
constexpr double kLambdaGrowth = 10;
/// Patience allows few tries, so validation searches for λ in longer strides.
constexpr double kOverfitGrowth = 100;
constexpr double kLambdaRelief = 3;
/// A learner that lowers the validation loss by a smaller share is kept, but uses up patience.
constexpr double kLeastGain = 1e-3;
/// Enough rejections in a row to take λ from its least to where a learner hardly moves.
constexpr std::size_t kMostRejections = 16;
/// The softmax couples the last layers of all classes. Past this many weights, solving for them together costs more
/// than it gains.
constexpr std::size_t kMostCoupledWeights = 256;

}  // namespace

Booster::Booster(host_loop::CohortEngine& engine, const Recipe& recipe, Seed seed)
    : data_(&engine.data()), recipe_(&recipe), seed_(seed), lambda_(recipe.lambda) {
  Random random(recipe.sampling.subsample_seed(seed));
  subsample_ = families::draw_subsample(*data_, recipe.sampling.train_size, random);
  scaling_ = nn::learn_scaling(*data_, engine.extras(), fitted());
  for (std::size_t event = 0; event < subsample_.size(); ++event) {
    for (const nn::Unit unit : scaling_.outputs) predictions_.push_back(unit.offset);
  }
  quadratic_ = expand(predictions_);
  validation_loss_ = validate(predictions_);
}

Quadratic Booster::expand(std::span<const double> predictions) const {
  const std::size_t last_weights = recipe_->learner.weight_count() - recipe_->featuriser.weight_count();
  return expand_loss(*data_, fitted(), predictions.first(fitted().size() * data_->layout.outputs),
                     last_weights <= kMostCoupledWeights);
}

double Booster::validate(std::span<const double> predictions) const {
  const std::size_t count = recipe_->validation_size;
  return nn::score(*data_, subsample().last(count), predictions.last(count * data_->layout.outputs));
}

bool Booster::is_done() const {
  return sum_.size() == recipe_->learners || !(quadratic_.mean_penalty > 0) || poor_ratios_ >= kMostRejections ||
         idle_trials_ >= recipe_->patience;
}

LearnerTask Booster::task() const {
  return {.recipe = *recipe_,
          .events = fitted(),
          .quadratic = quadratic_,
          .scaling = scaling_,
          .lambda = lambda_,
          .weights_seed = split(recipe_->sampling.weights_seed(seed_), trials_.size()),
          .order_seed = split(recipe_->sampling.subsample_seed(seed_), trials_.size())};
}

void Booster::judge(nn::Network learner, std::span<const double> moves) {
  std::vector<double> moved(moves.begin(), moves.end());
  for (double& move : moved) move *= recipe_->shrinkage;
  for (nn::Unit& unit : learner.scaling.outputs) unit.size *= static_cast<float>(recipe_->shrinkage);
  const double predicted_fall = -quadratic_.change(std::span(moved).first(quadratic_.slopes.size()));
  std::ranges::transform(moved, predictions_, moved.begin(), std::plus());
  Quadratic next = expand(moved);
  const double validation_loss = validate(moved);

  Trial& trial = trials_.emplace_back(
      Trial{.lambda = lambda_, .ratio = (quadratic_.mean_penalty - next.mean_penalty) / predicted_fall});
  if (!std::ranges::all_of(learner.weights, [](float weight) { return std::isfinite(weight); }) ||
      !std::isfinite(next.mean_penalty + validation_loss)) {
    trial.verdict = Verdict::diverged;
  } else if (predicted_fall <= 0 || trial.ratio < kLeastRatio) {
    trial.verdict = Verdict::poor_ratio;
  } else if (validation_loss_ > 0 && validation_loss >= validation_loss_) {
    trial.verdict = Verdict::overfits;
  }
  if (trial.verdict != Verdict::accepted) {
    ++(trial.verdict == Verdict::poor_ratio ? poor_ratios_ : idle_trials_);
    lambda_ *= trial.verdict == Verdict::overfits ? kOverfitGrowth : kLambdaGrowth;
    return;
  }
  poor_ratios_ = 0;
  idle_trials_ = validation_loss > (1 - kLeastGain) * validation_loss_ ? idle_trials_ + 1 : 0;
  if (trial.ratio > kGoodRatio) lambda_ = std::max(recipe_->lambda, lambda_ / kLambdaRelief);
  sum_.push_back(std::move(learner));
  predictions_ = std::move(moved);
  quadratic_ = std::move(next);
  validation_loss_ = validation_loss;
  const double penalties = quadratic_.mean_penalty * static_cast<double>(fitted().size());
  curve_.push_back(static_cast<float>(nn::loss_of_sum(*data_, fitted(), penalties)));
}

models::TrainedSum Booster::result() const {
  models::TrainedSum trained{{.curve = curve_}, sum_};
  if (sum_.empty()) {
    if (std::ranges::count(trials_, Verdict::diverged, &Trial::verdict) > 0)
      trained.outcome.ending = protocol::Ending::diverged;
    trained.networks = {{recipe_->learner, scaling_, std::vector<float>(recipe_->learner.weight_count())}};
  }
  // The first network carries the constant that the sum started from.
  auto& units = trained.networks.front().scaling.outputs;
  for (std::size_t i = 0; i < units.size(); ++i) units[i].offset = scaling_.outputs[i].offset;
  return trained;
}

}  // namespace qrace::vpboost
