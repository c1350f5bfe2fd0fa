#include "worker/families/network/training.hpp"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <thread>

#include "tests/worker/families/network/events.hpp"
#include "worker/engines/host_loop/cohort.hpp"
#include "worker/families/network/family.hpp"
#include "worker/nn/loss.hpp"

namespace qrace {
namespace {

using testing::HasSubstr;

Json resolved(const Json& keys, study::CandidateTraits* traits = nullptr) {
  const data::DataLayout layout{.shape = {8, 8, 1}, .pool_size = 300, .train_size = 200};
  Settings settings(keys, "[[candidates]]");
  const auto read = network::network_family.read(settings, &layout);
  if (traits) *traits = read;
  return settings.resolved();
}

TEST(NetworkFamily, FillsInDefaultsAndLeavesOptionalKeysOut) {
  study::CandidateTraits traits;
  EXPECT_EQ(resolved({{"layers", "Dense4"}}, &traits), Json::parse(R"({"layers": "dense4", "activation": "relu",
      "optimizer": "adamw", "learning_rate": 0.001, "schedule": "linear", "weight_decay": 0, "momentum": 0.9,
      "batch_size": 32, "epochs": 50})"));
  EXPECT_EQ(traits.weight_count, 65 * 4 + 5);
  EXPECT_TRUE(traits.certifiable);

  const Json full = resolved({{"layers", ""}, {"vary", "weights"}, {"train_size", 9}, {"patience", 3}}, &traits);
  EXPECT_FALSE(traits.certifiable);
  EXPECT_EQ(full["train_size"], 9);
  EXPECT_EQ(resolved(full), full);
}

TEST(NetworkFamily, StoppingKeysWithoutEffectMakeNoNewCandidate) {
  const Json bare = resolved({{"layers", "dense4"}});
  EXPECT_EQ(resolved({{"layers", "dense4"}, {"patience", 0}}), bare);
  EXPECT_EQ(resolved({{"layers", "dense4"}, {"patience", 0}, {"validation_fraction", 0.3}}), bare);
  EXPECT_THROW(resolved({{"layers", "dense4"}, {"patience", 0}, {"validation_fraction", 3}}), SettingError);
}

TEST(Subsample, IsTheFrontOfAShuffledPoolOfAnySize) {
  std::vector<std::uint32_t> pool(70'000);
  std::iota(pool.begin(), pool.end(), 7);
  for (const std::size_t size : {1, 30, 1000, 5000, 70'000}) {
    Random ours(size);
    Random plain(size);
    auto shuffled = pool;
    plain.sample_to_front(std::span(shuffled), size);
    shuffled.resize(size);
    EXPECT_EQ(families::draw_subsample({.pool = pool}, size, ours), shuffled);
    EXPECT_EQ(ours.bits(), plain.bits());
  }
}

TEST(Extras, AreRightForMoreEventsThanAreRemembered) {
  std::vector<float> values(nn::Extras::kMostRemembered + 9);
  std::iota(values.begin(), values.end(), 0.0F);
  const data::Dataset data{.layout = {.scalars = 1}, .cells = values, .scalars = values};
  nn::Extras extras(data);
  for (const std::size_t event : {std::size_t{5}, nn::Extras::kMostRemembered + 5, std::size_t{5}, std::size_t{0}}) {
    const auto row = extras.of(event);
    EXPECT_THAT(std::vector(row.begin(), row.end()), testing::ElementsAre(values[event], values[event], 0, 0));
  }
}

TEST(NetworkFamily, SharesACohortOnlyWhereTheStepsAreAlike) {
  const auto key = [](const Json& changes) {
    Json keys{{"layers", "dense4"}};
    keys.update(changes);
    study::CandidateTraits traits;
    resolved(keys, &traits);
    return traits.cohort_key;
  };
  const std::string usual = key(Json::object());
  EXPECT_EQ(key({{"optimizer", "nadam"}, {"learning_rate", 0.1}, {"weight_decay", 0.1}, {"epochs", 2}}), usual);
  for (const Json& change : {Json{{"layers", "dense5"}}, Json{{"activation", "elu"}}, Json{{"optimizer", "sgd"}},
                             Json{{"batch_size", 8}}, Json{{"train_size", 100}}, Json{{"patience", 2}}}) {
    EXPECT_NE(key(change), usual) << change;
  }
}

TEST(NetworkFamily, RefusesWhatCannotBeTrained) {
  for (const Json& keys : {Json{{"train_size", 301}}, Json{{"batch_size", 0}}, Json{{"epochs", 1e9}},
                           Json{{"learning_rate", 0}}, Json{{"momentum", 1}}, Json{{"activation", "identity"}},
                           Json{{"validation_fraction", 0.2}}, Json{{"patience", 1}, {"train_size", 1}}}) {
    Json all = keys;
    all["layers"] = "dense4";
    EXPECT_THAT([&] { resolved(all); }, testing::ThrowsMessage<SettingError>(HasSubstr(keys.begin().key())));
  }
  Settings settings({{"layers", "dense4"}}, "[[candidates]]");
  EXPECT_THROW(network::network_family.read(settings, nullptr), SettingError);
}

/// Gives up on job 1 once it has been asked about it `patience` times.
struct Impatient final : protocol::Supervisor {
  bool wanted(std::size_t job) override { return job != 1 || --patience > 0; }
  void finish(std::size_t job, protocol::Outcome outcome) override {
    EXPECT_TRUE(outcomes.emplace(job, outcome).second);
  }

  int patience = 20;
  std::map<std::size_t, protocol::Outcome> outcomes;
};

TEST(NetworkFamily, ReportsEveryJobButTheCancelled) {
  const Events events;
  const auto job = [](double rate, int epochs) {
    const Json keys{{"layers", "dense8"}, {"optimizer", "sgd"}, {"learning_rate", rate}, {"epochs", epochs}};
    return protocol::Job{.parameters = resolved(keys).dump()};
  };
  Impatient supervisor;
  network::network_family.make_trainer({.data = &events.data, .engines = devices::open_device({}, events.data, 1)})
      ->train(std::array{job(0.01, 5), job(0.01, 1'000'000), job(1e30, 5)}, supervisor);
  ASSERT_EQ(supervisor.outcomes.size(), 2);
  EXPECT_EQ(supervisor.outcomes[0].ending, protocol::Ending::trained);
  EXPECT_EQ(supervisor.outcomes[0].curve.size(), 5);
  EXPECT_EQ(supervisor.outcomes[2].ending, protocol::Ending::diverged);
  EXPECT_EQ(supervisor.outcomes[2].loss, kInfinity);
}

TEST(Training, CanBeCancelledWithinOneLargeBatch) {
  const Events events;
  const auto asked = [&](int train_size) {
    const network::Training training =
        events.training({{"epochs", 1}, {"batch_size", 1000}, {"train_size", train_size}});
    int times = 0;
    auto engines = devices::make_engines(protocol::Device::cpu, events.data);
    network::train_cohort(engines, {&training, 1},
                          {[&](std::size_t) { return ++times > 0; }, [](std::size_t, const models::TrainedSum&) {}});
    return times;
  };
  EXPECT_GT(asked(300), asked(10));
}

TEST(Training, DependsOnItsSeedAloneToTheBit) {
  const Events events;
  const auto first = events.train();
  EXPECT_NE(events.train({}, 2).outcome.loss, first.outcome.loss);
  std::jthread([&] {
    auto engines = devices::make_engines(protocol::Device::cpu, events.data);
    families::train_one(engines, events.training({{"layers", "conv9 +sum"}, {"learning_rate", 1e30}}));
    EXPECT_EQ(families::train_one(engines, events.training({})).networks[0].weights, first.network.weights);
  }).join();
}

TEST(Training, LearnsNothingFromEventsOutsideItsSubsample) {
  Events events;
  const Json keys{{"patience", 2}, {"layers", "conv4 +sum dense4"}};
  const auto before = events.train(keys).network;
  Random random(families::Sampling{}.subsample_seed(1));
  const auto drawn = families::draw_subsample(events.data, 200, random);
  for (const auto event : events.numbers) {
    if (std::ranges::count(drawn, event) == 0) events.targets[event] = events.cells[event * 64UL] = 1e6;
  }
  const auto after = events.train(keys).network;
  EXPECT_EQ(after.scaling, before.scaling);
  EXPECT_EQ(after.weights, before.weights);
}

TEST(Training, HoldsTheWeightsOrTheSubsampleFixed) {
  const Events events;
  // The scaling tells subsamples apart, and with so small a rate the first weight stays as it was drawn.
  const auto differences = [&](const char* vary) {
    const Json keys{{"vary", vary}, {"learning_rate", 1e-20}, {"epochs", 1}};
    const auto one = events.train(keys, 1).network;
    const auto other = events.train(keys, 2).network;
    return std::pair(one.weights[0] != other.weights[0], one.scaling != other.scaling);
  };
  EXPECT_EQ(differences("both"), std::pair(true, true));
  EXPECT_EQ(differences("weights"), std::pair(true, false));
  EXPECT_EQ(differences("subsample"), std::pair(false, true));
}

TEST(Training, IsAsGoodInAnyUnit) {
  for (const data::Loss loss : {data::Loss::relative_rmse, data::Loss::rmse, data::Loss::mae}) {
    const double usual = Events({8, 8, 1}, loss).train().outcome.loss;
    EXPECT_LT(usual, nn::is_relative(loss) ? 0.1 : 20);
    for (const float unit : {1e-20F, 1e20F}) {
      Events events({8, 8, 1}, loss);
      for (float& cell : events.cells) cell /= unit;
      for (float& target : events.targets) target *= unit;
      EXPECT_NEAR(events.train().outcome.loss / (nn::is_relative(loss) ? 1 : unit), usual, 0.1 * usual);
    }
  }
}

TEST(Training, CopesWithPedestalsAndAUnitForEachColumn) {
  Events events({1, 1, 4}, data::Loss::rmse);
  for (std::size_t i = 0; i < events.cells.size(); i += 4) {
    events.cells[i] *= 1e6;
    events.cells[i + 1] += 1e4;
    events.cells[i + 2] *= -1e-6;
  }
  for (float& target : events.targets) target += 1e4;
  // The targets spread by 6.
  EXPECT_LT(events.train({{"layers", "dense32"}, {"epochs", 30}}).outcome.loss, 0.3);
}

class Engines : public testing::TestWithParam<protocol::Device> {};
INSTANTIATE_TEST_SUITE_P(, Engines, testing::Values(protocol::Device::cpu, protocol::Device::torch_cpu));

TEST_P(Engines, PredictFromANetworkWithoutTargets) {
  const Events events;
  const auto [outcome, network] = events.train({{"layers", "conv6 pool2 +barycentre dense5"}});
  const data::Dataset inputs{.layout = events.data.layout, .cells = events.cells};
  const auto predictions = devices::make_engines(GetParam(), inputs).predict(network, events.data.test);
  EXPECT_NEAR(nn::score(events.data, events.data.test, predictions), outcome.loss, 1e-5);
}

TEST_P(Engines, KeepMembersApart) {
  const Events events;
  auto engines = devices::make_engines(GetParam(), events.data);
  const Json brief{{"epochs", 2}, {"activation", "tanh"}};
  std::vector<network::Training> trainings(4, events.training(brief));
  trainings[0].recipe.optimizer.learning_rate = 1e300;
  trainings[1].seed = 2;
  trainings[2].seed = 3;
  Impatient supervisor;
  supervisor.patience = 5;
  network::train_cohort(
      engines, trainings,
      {[&](std::size_t i) { return supervisor.wanted(i); },
       [&](std::size_t i, const models::TrainedSum& trained) { supervisor.finish(i, trained.outcome); }});
  ASSERT_EQ(supervisor.outcomes.size(), 3);
  EXPECT_EQ(supervisor.outcomes[0].ending, protocol::Ending::diverged);
  EXPECT_NEAR(supervisor.outcomes[2].loss, events.train(brief, 3).outcome.loss, 1e-5);
  EXPECT_NEAR(supervisor.outcomes[3].loss, events.train(brief, 1).outcome.loss, 1e-5);
}

TEST_P(Engines, DescendAnObjectiveOfTheFeatures) {
  const Events events;
  auto engines = devices::make_engines(GetParam(), events.data);
  nn::Extras extras(events.data);
  const auto batch = events.data.pool.first(70);
  for (const auto* layers : {"conv3 +sum", "conv3 dense5"}) {
    nn::Network network{nn::make_architecture(layers, nn::Activation::tanh, events.data.layout, nn::Head::features),
                        nn::learn_scaling(events.data, extras, batch)};
    network.scaling.outputs.clear();
    network.weights = nn::initial_weights(network.architecture, 1);
    // Half the sum of the squared features, whose gradient is the features.
    const auto objective = [&](std::size_t weight, float change) {
      nn::Network moved = network;
      moved.weights[weight] += change;
      const auto features = engines.predict(moved, batch);
      return 0.5 * std::inner_product(features.begin(), features.end(), features.begin(), 0.0);
    };

    const auto cohort = engines.select<host_loop::CohortEngine>(network.architecture).make_cohort({&network, 1});
    const nn::Step<float> step = nn::Stepper({.optimizer = nn::Optimizer::sgd, .learning_rate = 1}, 1).next();
    cohort->descend(cohort->forward(batch), nn::UpdateRule::sgd, {&step, 1});
    const auto stepped = cohort->weights(0);
    for (const std::size_t weight : {std::size_t{0}, std::size_t{20}, stepped.size() - 1}) {
      const double slope = (objective(weight, 0.005F) - objective(weight, -0.005F)) / 0.01;
      EXPECT_NEAR(network.weights[weight] - stepped[weight], slope, 0.01 * std::abs(slope)) << layers;
    }
  }
}

TEST(Backend, NamesWhatItChose) {
  EXPECT_NE(devices::choose_backend(protocol::Device::automatic).device, protocol::Device::automatic);
  EXPECT_EQ(devices::choose_backend(protocol::Device::cpu).kind, "cpu");
  EXPECT_THAT(devices::choose_backend(protocol::Device::torch_cpu).detail, HasSubstr("LibTorch"));
  if (devices::choose_backend(protocol::Device::automatic).device == protocol::Device::cuda) return;
  EXPECT_THAT([] { devices::choose_backend(protocol::Device::cuda); },
              testing::ThrowsMessage<InputError>(HasSubstr("--device cpu")));
}

}  // namespace
}  // namespace qrace
