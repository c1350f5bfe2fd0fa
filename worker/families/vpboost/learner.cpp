#include "worker/families/vpboost/learner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "worker/families/vpboost/projection.hpp"

namespace qrace::vpboost {
namespace {

using Places = std::span<const std::uint32_t>;

/// The size of a Newton step for each output, so that a last layer has weights near 1 however little is left to fit.
std::vector<nn::Unit> move_units(const Quadratic& quadratic) {
  const auto count = static_cast<double>(quadratic.slopes.size()) / static_cast<double>(quadratic.outputs);
  std::vector<nn::Unit> units(quadratic.outputs);
  for (std::size_t output = 0; output < quadratic.outputs; ++output) {
    double squares = 0;
    for (std::size_t i = output; i < quadratic.slopes.size(); i += quadratic.outputs) {
      squares += std::pow(quadratic.slopes[i] / quadratic.stiffness[output], 2);
    }
    const auto size = static_cast<float>(std::sqrt(squares / count));
    if (std::isnormal(size)) units[output].size = size;
  }
  return units;
}

/// One learner while it trains.
class LearnerState {
 public:
  explicit LearnerState(const LearnerTask& task)
      : task_(task),
        random_(task.order_seed),
        stepper_(task.recipe.optimizer, task.recipe.steps),
        places_(task.events.size()),
        units_(move_units(task.quadratic)) {
    std::iota(places_.begin(), places_.end(), 0);
    if (task.recipe.method == Method::projection) projection_.emplace(task.quadratic, task.recipe.featuriser.outputs());
  }

  /// What the optimiser trains, as it starts.
  nn::Network first_network() const {
    const nn::Architecture& trained = projection_ ? task_.recipe.featuriser : task_.recipe.learner;
    return with_weights(trained, nn::initial_weights(trained, task_.weights_seed));
  }

  /// Each pass over the events is in a new order, and leaves out those that would not fill a batch.
  void draw_batch(std::vector<std::uint32_t>& events) {
    const std::size_t size = task_.recipe.batch_size;
    if (drawn_ + size > places_.size()) drawn_ = 0;
    random_.sample_to_front(std::span(places_).subspan(drawn_), size);
    choose(drawn_, size, events);
    drawn_ += size;
  }

  void choose(std::size_t first, std::size_t size, std::vector<std::uint32_t>& events) {
    batch_ = Places(places_).subspan(first, size);
    for (const auto place : batch_) events.push_back(task_.events[place]);
  }

  /// Writes the gradient at the batch's `outputs`, as a share of the loss that is left, and gives the step to take.
  nn::Step<float> learn(std::span<const float> outputs, std::span<float> gradient) {
    const double factor = 1 / task_.quadratic.mean_penalty;
    if (projection_) {
      projection_->clear();
      projection_->add(batch_, outputs);
      projection_->solve(task_.lambda);
      projection_->gradient(batch_, factor, gradient);
    } else {
      plain_gradient(outputs, factor / static_cast<double>(batch_.size()), gradient);
    }
    return stepper_.next();
  }

  void begin_last_solve() { projection_->clear(); }
  void add_to_last_solve(std::span<const float> features) { projection_->add(batch_, features); }

  nn::Network finish(std::vector<float> weights) {
    const nn::Architecture& learner = task_.recipe.learner;
    if (projection_) {
      projection_->solve(task_.lambda);
      weights.resize(learner.weight_count());
      const nn::Layer& last = learner.layers.back();
      for (std::size_t output = 0; output < units_.size(); ++output) {
        const auto solved = projection_->last_layer(output);
        const auto in_units = [&](double weight) { return static_cast<float>(weight / units_[output].size); };
        std::ranges::transform(solved.first(last.fan_in()), &weights[last.first_weight + output * last.fan_in()],
                               in_units);
        weights[last.first_bias() + output] = in_units(solved.back());
      }
    }
    nn::Network network = with_weights(learner, std::move(weights));
    network.scaling.outputs = units_;
    return network;
  }

 private:
  nn::Network with_weights(const nn::Architecture& architecture, std::vector<float> weights) const {
    return {architecture, {.cells = task_.scaling.cells, .extras = task_.scaling.extras}, std::move(weights)};
  }

  /// Here λ weighs on the move itself, since the last layer is the optimiser's.
  void plain_gradient(std::span<const float> outputs, double factor, std::span<float> gradient) const {
    const Quadratic& quadratic = task_.quadratic;
    std::vector<double> moves(outputs.size());
    for (std::size_t first = 0; first < moves.size(); first += quadratic.outputs) {
      for (std::size_t k = 0; k < quadratic.outputs; ++k) moves[first + k] = units_[k].in_file(outputs[first + k]);
    }
    std::vector<double> slopes = moves;
    quadratic.gradient(batch_, slopes);
    for (std::size_t first = 0; first < moves.size(); first += quadratic.outputs) {
      for (std::size_t k = 0, i = first; k < quadratic.outputs; ++k, ++i) {
        const double damped = slopes[i] + task_.lambda * quadratic.stiffness[k] * moves[i];
        gradient[i] = static_cast<float>(factor * damped * units_[k].size);
      }
    }
  }

  const LearnerTask& task_;
  Random random_;
  nn::Stepper stepper_;
  std::vector<std::uint32_t> places_;
  std::size_t drawn_ = 0;
  Places batch_;
  std::vector<nn::Unit> units_;
  std::optional<Projection> projection_;
};

template <class Values>
auto share_of(Values& values, std::size_t member, std::size_t members) {
  return std::span(values).subspan(member * (values.size() / members), values.size() / members);
}

bool descend(host_loop::Cohort& cohort, std::span<LearnerState> states, const Recipe& recipe,
             const std::function<bool()>& go_on) {
  std::vector<std::uint32_t> events;
  std::vector<float> gradient;
  std::vector<nn::Step<float>> steps(states.size());
  for (std::size_t step = 0; step < recipe.steps; ++step) {
    if (!go_on()) return false;
    events.clear();
    for (LearnerState& state : states) state.draw_batch(events);
    const std::vector<float> outputs = cohort.forward(events);
    gradient.resize(outputs.size());
    for (std::size_t i = 0; i < states.size(); ++i) {
      steps[i] = states[i].learn(share_of(outputs, i, states.size()), share_of(gradient, i, states.size()));
    }
    cohort.descend(gradient, nn::rule_of(recipe.optimizer.optimizer), steps);
  }
  return true;
}

/// The last layer that a learner keeps is the best for all the events, and not for one batch.
bool project_all(host_loop::Cohort& cohort, std::span<LearnerState> states, const Recipe& recipe,
                 const std::function<bool()>& go_on) {
  std::vector<std::uint32_t> events;
  for (LearnerState& state : states) state.begin_last_solve();
  for (std::size_t first = 0; first < recipe.fit_size(); first += cohort.slice_size()) {
    if (!go_on()) return false;
    events.clear();
    for (LearnerState& state : states)
      state.choose(first, std::min(cohort.slice_size(), recipe.fit_size() - first), events);
    const std::vector<float> features = cohort.forward(events);
    for (std::size_t i = 0; i < states.size(); ++i) states[i].add_to_last_solve(share_of(features, i, states.size()));
  }
  return true;
}

}  // namespace

std::vector<nn::Network> train_learners(host_loop::CohortEngine& engine, std::span<const LearnerTask> tasks,
                                        const std::function<bool()>& go_on) {
  std::vector<LearnerState> states(tasks.begin(), tasks.end());
  std::vector<nn::Network> networks(states.size());
  std::ranges::transform(states, networks.begin(), &LearnerState::first_network);
  const auto cohort = engine.make_cohort(networks);
  const Recipe& shared = tasks.front().recipe;
  if (!descend(*cohort, states, shared, go_on)) return {};
  if (shared.method == Method::projection && !project_all(*cohort, states, shared, go_on)) return {};
  for (std::size_t i = 0; i < states.size(); ++i) networks[i] = states[i].finish(cohort->weights(i));
  return networks;
}

}  // namespace qrace::vpboost
