#include "worker/families/vpboost/training.hpp"

#include <gtest/gtest.h>

#include <map>

#include "common/base/settings.hpp"
#include "tests/worker/families/vpboost/sample.hpp"
#include "worker/engines/devices/backend.hpp"
#include "worker/nn/loss.hpp"

namespace qrace::vpboost {
namespace {

using Verdict = vpboost::Trial::Verdict;

vpboost::Training make_training(const data::Dataset& data, const Json& keys, Seed seed = 1) {
  Json all{{"layers", "dense6 dense6"}, {"steps", 60}, {"learners", 6}, {"batch_size", 64}};
  all.update(keys);
  Settings settings(all, "[[candidates]]");
  vpboost::Training training{vpboost::read_recipe(settings, data.layout), seed};
  settings.reject_unknown();
  return training;
}

vpboost::Boosted boost_one(engines::EngineChain& engines, const vpboost::Training& training) {
  vpboost::Boosted result;
  vpboost::boost(
      engines, {&training, 1}, [](std::size_t) { return true; },
      [&](std::size_t, vpboost::Boosted boosted) { result = std::move(boosted); });
  return result;
}

vpboost::Boosted boost(const data::Dataset& data, const Json& keys = Json::object(), Seed seed = 1) {
  auto engines = devices::make_engines(protocol::Device::cpu, data);
  return boost_one(engines, make_training(data, keys, seed));
}

class EveryLoss : public testing::TestWithParam<std::tuple<int, const char*>> {};

TEST_P(EveryLoss, TheTrainingLossFallsWithEachAcceptedLearner) {
  const Sample sample(static_cast<data::Loss>(std::get<0>(GetParam())));
  const data::Dataset& data = sample.data;
  auto engines = devices::make_engines(protocol::Device::cpu, data);
  const Json keys{{"method", std::get<1>(GetParam())}, {"validation_fraction", 0}, {"train_size", data.pool.size()}};
  const vpboost::Boosted boosted = boost_one(engines, make_training(data, keys));
  ASSERT_EQ(boosted.networks.size(), 6);

  models::NetworkSum sum;
  double before = kInfinity;
  for (const nn::Network& learner : boosted.networks) {
    sum.push_back(learner);
    const double loss =
        nn::score(data, data.pool, *models::predict_sum(engines.select(sum.front().architecture), sum, data.pool));
    EXPECT_LT(loss, before);
    EXPECT_NEAR(boosted.outcome.curve[sum.size() - 1], loss, 1e-5 * loss);
    before = loss;
  }
  EXPECT_LT(before, 0.6 * boosted.outcome.curve.front());
  EXPECT_EQ(boosted.outcome.loss,
            nn::score(data, data.test, *models::predict_sum(engines.select(sum.front().architecture), sum, data.test)));
}

INSTANTIATE_TEST_SUITE_P(Boosting, EveryLoss,
                         testing::Combine(testing::Range<int>(0, data::kLossNames.size()),
                                          testing::Values("projection", "descent")));

TEST(Boosting, ASquaredLossIsItsOwnModel) {
  for (const vpboost::Trial& trial : boost(Sample(data::Loss::relative_rmse).data).trials)
    EXPECT_NEAR(trial.ratio, 1, 1e-6);
}

TEST(Boosting, AnOvershootingLearnerIsRejectedAndLambdaGrows) {
  // Pseudo-Huber flattens away from its minimum, so an undamped Newton step goes too far.
  const vpboost::Boosted boosted = boost(Sample(data::Loss::pseudo_huber, 400, 3).data, {{"shrinkage", 1}});
  EXPECT_EQ(boosted.trials[0].verdict, Verdict::poor_ratio);
  EXPECT_LT(boosted.trials[0].ratio, 0.1);
  EXPECT_GT(boosted.trials[1].lambda, boosted.trials[0].lambda);
  EXPECT_EQ(boosted.networks.size(), std::ranges::count(boosted.trials, Verdict::accepted, &vpboost::Trial::verdict));
  EXPECT_LT(boosted.outcome.loss, 0.2);
}

TEST(Boosting, PseudoHuberLearnsInSmallUnitsToo) {
  EXPECT_LT(boost(Sample(data::Loss::pseudo_huber, 400, 1e4).data).outcome.loss, 600);
}

TEST(Boosting, ValidationStopsTheFittingOfNoise) {
  Sample sample(data::Loss::rmse);
  Random random(3);
  for (std::size_t i = 0; i < sample.data.targets.size(); ++i) sample.target(i) = static_cast<float>(random.normal());
  const vpboost::Boosted stopped = boost(sample.data, {{"learners", 50}, {"validation_fraction", 0.3}});
  EXPECT_LT(stopped.trials.size(), 15);
  EXPECT_GT(std::ranges::count(stopped.trials, Verdict::overfits, &vpboost::Trial::verdict), 0);
  EXPECT_LT(stopped.outcome.loss, boost(sample.data, {{"learners", 50}, {"validation_fraction", 0}}).outcome.loss);
}

TEST(Boosting, EventsWithoutWeightDoNotMatter) {
  Sample sample(data::Loss::logistic);
  const double loss = boost(sample.data).outcome.loss;
  for (std::size_t event = 0; event < 400; event += 10) sample.target(event) = 1 - sample.target(event);
  EXPECT_EQ(boost(sample.data).outcome.loss, loss);
}

TEST(Boosting, TheUnitsOfTheTargetsDoNotMatter) {
  const double loss = boost(Sample(data::Loss::rmse).data).outcome.loss;
  for (const double size : {0x1p-40, 0x1p40}) {
    EXPECT_NEAR(boost(Sample(data::Loss::rmse, 400, size).data).outcome.loss / size, loss, 1e-6);
  }
}

TEST(Boosting, ManyClassesAreSolvedApart) {
  EXPECT_LT(boost(Sample(data::Loss::cross_entropy, 800, 1, 40).data).outcome.loss, 0.7 * std::log(40));
}

TEST(Boosting, SingularProblemsDoNoHarm) {
  Sample sample(data::Loss::rmse);
  EXPECT_LT(boost(sample.data, {{"layers", "dense1 dense40"}, {"batch_size", 8}, {"lambda", 1e-12}}).outcome.loss, 0.6);
  EXPECT_LT(boost(sample.data, {{"train_size", 1}}).outcome.loss, 2);
  for (std::size_t i = 0; i < sample.data.targets.size(); ++i) sample.target(i) = 5;
  EXPECT_EQ(boost(sample.data).outcome.loss, 0);
}

TEST(Boosting, LearnersThatAllDivergeFailTheRun) {
  const Json wild{{"optimizer", "sgd"}, {"learning_rate", 1e30}, {"weight_decay", 1}};
  const protocol::Outcome outcome = boost(Sample(data::Loss::rmse).data, wild).outcome;
  EXPECT_EQ(outcome.ending, protocol::Ending::diverged);
  EXPECT_EQ(outcome.loss, kInfinity);
}

TEST(Boosting, VarySaysWhatTheSeedChanges) {
  const Sample sample(data::Loss::rmse);
  const auto first = [&](const char* vary, Seed seed) {
    return boost(sample.data, {{"vary", vary}, {"steps", 0}, {"validation_fraction", 0}}, seed).networks.front();
  };
  EXPECT_EQ(first("weights", 1).scaling.cells, first("weights", 2).scaling.cells);
  EXPECT_NE(first("weights", 1).weights[0], first("weights", 2).weights[0]);
  EXPECT_NE(first("subsample", 1).scaling.cells, first("subsample", 2).scaling.cells);
  EXPECT_EQ(first("subsample", 1).weights[0], first("subsample", 2).weights[0]);
}

TEST(Boosting, ACohortGivesEachItsOwnLossAndDropsTheUnwanted) {
  const Sample sample(data::Loss::cross_entropy);
  const std::vector trainings{make_training(sample.data, {{"learners", 2}}, 1),
                              make_training(sample.data, {{"lambda", 1}}, 2),
                              make_training(sample.data, {{"shrinkage", 1}}, 3)};
  auto engines = devices::make_engines(protocol::Device::cpu, sample.data);
  std::map<std::size_t, double> losses;
  vpboost::boost(
      engines, trainings, [&](std::size_t i) { return i != 1 || losses.empty(); },
      [&](std::size_t i, const vpboost::Boosted& boosted) { losses[i] = boosted.outcome.loss; });
  EXPECT_EQ(losses, (std::map<std::size_t, double>{{0, boost_one(engines, trainings[0]).outcome.loss},
                                                   {2, boost_one(engines, trainings[2]).outcome.loss}}));
}

TEST(Boosting, AnUnwantedInstanceStopsWithinAStep) {
  const Sample sample(data::Loss::rmse);
  const vpboost::Training endless = make_training(sample.data, {{"steps", 1e9}});
  int questions = 0;
  auto engines = devices::make_engines(protocol::Device::cpu, sample.data);
  vpboost::boost(
      engines, {&endless, 1}, [&](std::size_t) { return ++questions < 20; },
      [](std::size_t, const vpboost::Boosted&) { FAIL(); });
  EXPECT_LT(questions, 25);
}

TEST(Boosting, LibTorchAgreesOnACohort) {
  const Sample sample(data::Loss::cross_entropy);
  for (const char* method : {"projection", "descent"}) {
    const Json keys{{"method", method}, {"optimizer", "sgd"}, {"steps", 20}, {"learners", 3}, {"lambda", 1e-2}};
    const std::vector trainings{make_training(sample.data, keys, 0), make_training(sample.data, keys, 1)};
    int finished = 0;
    auto engines = devices::make_engines(protocol::Device::torch_cpu, sample.data);
    vpboost::boost(
        engines, trainings, [](std::size_t) { return true; },
        [&](std::size_t i, const vpboost::Boosted& boosted) {
          EXPECT_NEAR(boosted.outcome.loss, boost(sample.data, keys, i).outcome.loss, 1e-4);
          ++finished;
        });
    EXPECT_EQ(finished, 2);
  }
}

}  // namespace
}  // namespace qrace::vpboost
