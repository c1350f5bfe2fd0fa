// The training loop of the engines that take one batch at a time.
#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/run.hpp"
#include "worker/engines/host_loop/cohort.hpp"
#include "worker/nn/loss.hpp"

namespace qrace::host_loop {
namespace {

using engines::Events;

/// A training that is still in its cohort.
struct Member {
  /// One that is `dropped` has been reported, or is no longer wanted.
  enum class State { training, ended, diverged, dropped };

  Member(const engines::TrainingPlan& own_plan, std::size_t own_position)
      : position(own_position),
        plan(&own_plan),
        shuffle(plan->shuffle),
        stepper(plan->optimizer, plan->batches.epochs * plan->batches.count(plan->fit.size())),
        order(plan->fit),
        network(plan->initial) {}

  std::size_t position;  ///< Among the plans.
  const engines::TrainingPlan* plan;
  Random shuffle;
  nn::Stepper stepper;
  std::vector<std::uint32_t> order;
  nn::Network network;  ///< The best so far.
  std::vector<float> curve;
  double best_loss = kInfinity;
  std::size_t best_epoch = 0;
  State state = State::training;
};

class CohortTraining {
 public:
  CohortTraining(CohortEngine& engine, const engines::Supervisor& supervisor)
      : engine_(engine), supervisor_(supervisor) {}

  void run(std::span<const engines::TrainingPlan> plans) {
    std::vector<nn::Network> networks;
    for (std::size_t position = 0; position < plans.size(); ++position) {
      if (!supervisor_.wanted(position)) continue;
      members_.emplace_back(plans[position], position);
      networks.push_back(plans[position].initial);
    }
    if (members_.empty()) return;
    cohort_ = engine_.make_cohort(networks);
    while (!members_.empty() && train_epoch() && validate() && finish_ended()) remove_finished();
  }

 private:
  /// Marks the members that are no longer wanted. This and the next three functions return false if none is left.
  bool any_wanted() {
    bool any = false;
    for (Member& member : members_) {
      if (member.state != Member::State::dropped && !supervisor_.wanted(member.position))
        member.state = Member::State::dropped;
      any |= member.state != Member::State::dropped;
    }
    return any;
  }

  bool train_epoch() {
    const engines::TrainingPlan& shared = *members_.front().plan;
    const std::size_t batches = shared.batches.count(shared.fit.size());
    events_.clear();
    keys_.clear();
    for (Member& member : members_) {
      member.shuffle.sample_to_front(std::span(member.order), member.order.size());
      events_.insert(events_.end(), member.order.begin(), member.order.end());
      if (!shared.initial.architecture.is_noisy()) continue;
      for (const auto event : member.order) {
        keys_.push_back(nn::event_key(member.plan->noise, member.curve.size(), event));
      }
    }
    steps_.clear();
    for (std::size_t batch = 0; batch < batches; ++batch) {
      for (Member& member : members_) steps_.push_back(member.stepper.next());
    }

    cohort_->begin_epoch({events_, shared.batches.size, nn::rule_of(shared.optimizer.optimizer), steps_,
                          [&] { return any_wanted(); }, shared.objective(), keys_});
    for (std::size_t batch = 0; batch < batches; ++batch) {
      if (!any_wanted()) return false;
      cohort_->train_batch(batch);
    }
    const std::vector<double> sums = cohort_->end_epoch();

    for (std::size_t i = 0; i < members_.size(); ++i) {
      Member& member = members_[i];
      if (member.state != Member::State::training) continue;
      const double loss = nn::loss_of_sum(engine_.data(), shared.loss, member.order, sums[i]);
      if (!std::isfinite(loss)) {
        member.state = Member::State::diverged;
        continue;
      }
      member.curve.push_back(static_cast<float>(loss));
      if (member.curve.size() < member.plan->batches.epochs) continue;
      member.state = Member::State::ended;
      if (shared.validate.empty()) member.network.weights = cohort_->weights(i);
    }
    return true;
  }

  bool validate() {
    if (members_.front().plan->validate.empty()) return true;
    std::vector<nn::Network> networks;
    std::vector<Events> events;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const Member& member = members_[i];
      networks.push_back({member.network.architecture, member.network.scaling, cohort_->weights(i)});
      events.emplace_back(member.plan->validate);
    }
    const auto predictions = predict_all(networks, events);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      Member& member = members_[i];
      if (member.state == Member::State::dropped || member.state == Member::State::diverged) continue;
      const double loss = nn::score(engine_.data(), member.plan->objective(), events[i], predictions[i]);
      if (!std::isfinite(loss)) {
        member.state = Member::State::diverged;
      } else if (loss < member.best_loss) {
        member.best_loss = loss;
        member.best_epoch = member.curve.size();
        member.network = std::move(networks[i]);
      } else if (member.curve.size() - member.best_epoch >= member.plan->batches.patience) {
        member.state = Member::State::ended;
      }
    }
    return !predictions.empty();
  }

  bool finish_ended() {
    std::vector<Member*> ended;
    std::vector<nn::Network> networks;
    std::vector<Events> events;
    for (Member& member : members_) {
      if (member.state == Member::State::diverged) report(member, {});
      if (member.state != Member::State::ended) continue;
      ended.push_back(&member);
      networks.push_back(member.network);
      events.push_back(member.plan->test);
    }
    if (ended.empty()) return true;
    auto predictions = predict_all(networks, events);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      if (ended[i]->state == Member::State::ended) report(*ended[i], std::move(predictions[i]));
    }
    return !predictions.empty();
  }

  void report(Member& member, engines::Predictions predictions) {
    const bool diverged = std::exchange(member.state, Member::State::dropped) == Member::State::diverged;
    supervisor_.finish(member.position,
                       {diverged, std::move(member.curve), std::move(member.network), std::move(predictions)});
  }

  /// One set a network, or none once no member is wanted.
  std::vector<engines::Predictions> predict_all(std::span<const nn::Network> networks, std::span<const Events> events) {
    const auto all = engine_.predict_each(networks, events, [&] { return any_wanted(); });
    if (!all) return {};
    const std::size_t each = all->size() / networks.size();
    std::vector<engines::Predictions> sets(networks.size());
    for (std::size_t i = 0; i < sets.size(); ++i) sets[i].assign(all->data() + i * each, all->data() + (i + 1) * each);
    return sets;
  }

  void remove_finished() {
    std::vector<std::size_t> staying;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (members_[i].state == Member::State::training) staying.push_back(i);
    }
    if (!staying.empty() && staying.size() < members_.size()) cohort_->keep(staying);
    std::erase_if(members_, [](const Member& member) { return member.state != Member::State::training; });
  }

  CohortEngine& engine_;
  const engines::Supervisor& supervisor_;
  std::vector<Member> members_;
  std::vector<std::uint32_t> events_;
  std::vector<std::uint32_t> keys_;
  std::vector<nn::Step<float>> steps_;
  std::unique_ptr<Cohort> cohort_;
};

}  // namespace

void CohortEngine::train(std::span<const engines::TrainingPlan> plans, const engines::Supervisor& supervisor) {
  CohortTraining(*this, supervisor).run(plans);
}

}  // namespace qrace::host_loop
