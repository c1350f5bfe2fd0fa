#include "worker/network/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "worker/network/loss.hpp"

namespace qrace {
namespace {

using Events = std::span<const std::uint32_t>;

/// An instance that is still in its cohort.
struct Member {
  /// One that is `dropped` has been reported, or is no longer wanted.
  enum class State { training, ended, diverged, dropped };

  std::size_t position;  ///< Among the trainings.
  const Recipe* recipe;
  Random random;
  Stepper stepper;
  std::vector<std::uint32_t> subsample;  ///< The events to fit, then those to validate on.
  Network network;                       ///< The best so far.
  std::vector<float> curve;
  double best_loss = kInfinity;
  std::size_t best_epoch = 0;
  State state = State::training;

  std::span<std::uint32_t> fitted() { return std::span(subsample).first(recipe->fit_size()); }
  Events validation() const { return Events(subsample).last(recipe->validation_size); }
};

Member make_member(Engine& engine, const Training& training, std::size_t position) {
  const Recipe& recipe = training.recipe;
  Member member{.position = position,
                .recipe = &recipe,
                .random = Random(recipe.sampling.subsample_seed(training.seed)),
                .stepper = Stepper(recipe.descent, recipe.epochs * recipe.batches())};
  member.subsample = draw_subsample(engine.data(), recipe.sampling.train_size, member.random);
  member.network = {recipe.architecture, learn_scaling(engine.data(), engine.extras(), member.fitted()),
                    initial_weights(recipe.architecture, recipe.sampling.weights_seed(training.seed))};
  return member;
}

class CohortTraining {
 public:
  CohortTraining(Engine& engine, const std::function<bool(std::size_t)>& wanted,
                 const std::function<void(std::size_t, Trained)>& finish)
      : engine_(engine), wanted_(wanted), finish_(finish) {}

  void run(std::span<const Training> trainings) {
    std::vector<Network> networks;
    for (std::size_t position = 0; position < trainings.size(); ++position) {
      if (!wanted_(position)) continue;
      members_.push_back(make_member(engine_, trainings[position], position));
      networks.push_back(members_.back().network);
    }
    if (members_.empty()) return;
    cohort_ = engine_.enlist(networks);
    while (!members_.empty() && train_epoch() && validate() && finish_ended()) dismiss();
  }

 private:
  /// Marks the members that are no longer wanted. This and the next three functions return false if none is left.
  bool any_wanted() {
    bool any = false;
    for (Member& member : members_) {
      if (member.state != Member::State::dropped && !wanted_(member.position)) member.state = Member::State::dropped;
      any |= member.state != Member::State::dropped;
    }
    return any;
  }

  bool train_epoch() {
    const Recipe& shared = *members_.front().recipe;
    events_.clear();
    for (Member& member : members_) {
      const auto fitted = member.fitted();
      member.random.sample_to_front(fitted, fitted.size());
      events_.insert(events_.end(), fitted.begin(), fitted.end());
    }
    steps_.clear();
    for (std::size_t batch = 0; batch < shared.batches(); ++batch) {
      for (Member& member : members_) steps_.push_back(member.stepper.next());
    }

    cohort_->begin_epoch(
        {events_, shared.batch_size, rule_of(shared.descent.optimizer), steps_, [&] { return any_wanted(); }});
    for (std::size_t batch = 0; batch < shared.batches(); ++batch) {
      if (!any_wanted()) return false;
      cohort_->train_batch(batch);
    }
    const std::vector<double> sums = cohort_->end_epoch();

    for (std::size_t i = 0; i < members_.size(); ++i) {
      Member& member = members_[i];
      if (member.state != Member::State::training) continue;
      const double loss = loss_of_sum(engine_.data(), member.fitted(), sums[i]);
      if (!std::isfinite(loss)) {
        member.state = Member::State::diverged;
        continue;
      }
      member.curve.push_back(static_cast<float>(loss));
      if (member.curve.size() < member.recipe->epochs) continue;
      member.state = Member::State::ended;
      if (shared.validation_size == 0) member.network.weights = cohort_->weights(i);
    }
    return true;
  }

  bool validate() {
    if (members_.front().recipe->validation_size == 0) return true;
    std::vector<Network> networks;
    std::vector<Events> events;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const Member& member = members_[i];
      networks.push_back({member.network.architecture, member.network.scaling, cohort_->weights(i)});
      events.push_back(member.validation());
    }
    const auto losses = score_all(networks, events);
    for (std::size_t i = 0; i < losses.size(); ++i) {
      Member& member = members_[i];
      if (member.state == Member::State::dropped || member.state == Member::State::diverged) continue;
      if (!std::isfinite(losses[i])) {
        member.state = Member::State::diverged;
      } else if (losses[i] < member.best_loss) {
        member.best_loss = losses[i];
        member.best_epoch = member.curve.size();
        member.network = std::move(networks[i]);
      } else if (member.curve.size() - member.best_epoch >= member.recipe->patience) {
        member.state = Member::State::ended;
      }
    }
    return !losses.empty();
  }

  bool finish_ended() {
    std::vector<Member*> ended;
    std::vector<Network> networks;
    for (Member& member : members_) {
      if (member.state == Member::State::diverged) report(member, kInfinity);
      if (member.state != Member::State::ended) continue;
      ended.push_back(&member);
      networks.push_back(member.network);
    }
    if (ended.empty()) return true;
    const auto losses = score_all(networks, std::vector<Events>(ended.size(), engine_.data().test));
    for (std::size_t i = 0; i < losses.size(); ++i) {
      if (ended[i]->state == Member::State::ended) report(*ended[i], losses[i]);
    }
    return !losses.empty();
  }

  void report(Member& member, double loss) {
    Outcome outcome{.loss = loss, .curve = std::move(member.curve)};
    // Pooling can hide a NaN from the loss.
    const auto is_finite = [](float weight) { return std::isfinite(weight); };
    if (!std::isfinite(loss) || !std::ranges::all_of(member.network.weights, is_finite)) {
      outcome.loss = kInfinity;
      outcome.ending = Ending::diverged;
    }
    member.state = Member::State::dropped;
    finish_(member.position, {std::move(outcome), std::move(member.network)});
  }

  /// One loss a network, or none once no member is wanted.
  std::vector<double> score_all(std::span<const Network> networks, std::span<const Events> events) {
    const auto predictions = predict(engine_, networks, events, [&] { return any_wanted(); });
    if (!predictions) return {};
    const std::size_t each = predictions->size() / networks.size();
    std::vector<double> losses(networks.size());
    for (std::size_t i = 0; i < networks.size(); ++i) {
      losses[i] = score(engine_.data(), events[i], std::span(*predictions).subspan(i * each, each));
    }
    return losses;
  }

  void dismiss() {
    std::vector<std::size_t> staying;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (members_[i].state == Member::State::training) staying.push_back(i);
    }
    if (!staying.empty() && staying.size() < members_.size()) cohort_->keep(staying);
    std::erase_if(members_, [](const Member& member) { return member.state != Member::State::training; });
  }

  Engine& engine_;
  const std::function<bool(std::size_t)>& wanted_;
  const std::function<void(std::size_t, Trained)>& finish_;
  std::vector<Member> members_;
  std::vector<std::uint32_t> events_;
  std::vector<Step<float>> steps_;
  std::unique_ptr<Cohort> cohort_;
};

}  // namespace

std::string cohort_key(const Recipe& recipe) {
  return fmt::format(
      "network {}; {} {} {} {} {}", recipe.architecture.text, fmt::underlying(recipe.architecture.activation),
      fmt::underlying(rule_of(recipe.descent.optimizer)), recipe.batch_size, recipe.fit_size(), recipe.validation_size);
}

void train_cohort(Engine& engine, std::span<const Training> trainings, const std::function<bool(std::size_t)>& wanted,
                  const std::function<void(std::size_t, Trained)>& finish) {
  CohortTraining(engine, wanted, finish).run(trainings);
}

Trained train_network(Engine& engine, const Training& training) {
  Trained result;
  train_cohort(
      engine, {&training, 1}, [](std::size_t) { return true; },
      [&](std::size_t, Trained trained) { result = std::move(trained); });
  return result;
}

}  // namespace qrace
