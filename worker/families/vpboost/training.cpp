#include "worker/families/vpboost/training.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "worker/metrics/score.hpp"

namespace qrace::vpboost {
namespace {

struct Member {
  std::size_t position;  ///< Among the trainings.
  Booster booster;
};

/// Gives each member one learner to judge, unless `go_on` says no.
void boost_once(host_loop::CohortEngine& engine, std::span<Member> members, const std::function<bool()>& go_on) {
  std::vector<LearnerTask> tasks;
  std::vector<std::span<const std::uint32_t>> events;
  for (const Member& member : members) {
    tasks.push_back(member.booster.task());
    events.push_back(member.booster.subsample());
  }
  auto learners = train_learners(engine, tasks, go_on);
  // What is judged is the network as it will be stored, with its last layer rounded.
  const auto moves = learners.empty() ? std::nullopt : engine.predict_each(learners, events, go_on);
  if (!moves) return;
  const std::size_t each = moves->size() / members.size();
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i].booster.judge(std::move(learners[i]), std::span(*moves).subspan(i * each, each));
  }
}

std::optional<Boosted> test(engines::Engine& engine, const Booster& booster, const protocol::Scoring& scoring,
                            const std::function<bool()>& go_on) {
  Boosted boosted{booster.result(), booster.trials()};
  protocol::Outcome& outcome = boosted.outcome;
  if (outcome.ending == protocol::Ending::trained) {
    const auto events = metrics::scored_events(engine.data(), scoring);
    const auto predictions = models::predict_sum(engine, boosted.networks, events, go_on);
    if (!predictions) return {};
    auto curve = std::move(outcome.curve);
    outcome = metrics::score(engine.data(), scoring, *predictions);
    outcome.curve = std::move(curve);
  }
  outcome.engine = engine.kind();
  return boosted;
}

}  // namespace

std::string cohort_key(const Recipe& recipe) {
  return fmt::format("vpboost {}; {} {} {} {} {} {} {}", recipe.learner.text,
                     fmt::underlying(recipe.learner.activation), fmt::underlying(recipe.method),
                     fmt::underlying(nn::rule_of(recipe.optimizer.optimizer)), recipe.steps, recipe.batch_size,
                     recipe.fit_size(), recipe.validation_size);
}

void boost(engines::EngineChain& engines, std::span<const Training> trainings,
           const std::function<bool(std::size_t)>& wanted, const std::function<void(std::size_t, Boosted)>& finish) {
  auto& engine = engines.select<host_loop::CohortEngine>(trainings.front().recipe.learner);
  std::vector<Member> members;
  for (std::size_t position = 0; position < trainings.size(); ++position) {
    if (!wanted(position)) continue;
    members.push_back({position, Booster(engine, trainings[position].recipe, trainings[position].seed)});
  }
  const auto is_wanted = [&](const Member& member) { return wanted(member.position); };
  while (true) {
    for (const Member& member : members) {
      if (!member.booster.is_done() || !is_wanted(member)) continue;
      auto boosted =
          test(engine, member.booster, trainings[member.position].scoring, [&] { return is_wanted(member); });
      if (boosted) finish(member.position, std::move(*boosted));
    }
    std::erase_if(members, [&](const Member& member) { return member.booster.is_done() || !is_wanted(member); });
    if (members.empty()) return;
    boost_once(engine, members, [&] { return std::ranges::any_of(members, is_wanted); });
  }
}

}  // namespace qrace::vpboost
