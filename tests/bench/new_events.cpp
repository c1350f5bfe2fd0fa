// Checks the bound on new events by resampling: `new_events SHOWERS.h5 [METRIC [DRAWS]]`.
//
// It trains one energy network many times, and takes 28,000 unseen showers as the population and those trainings as all
// there are, so that the truth is known. Each draw takes a test set, a hold-out and trainings from them at random, and
// confirms as `qrace run` does.
#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "common/platform/private_memory.hpp"
#include "scheduler/confirmation/confirmation.hpp"
#include "worker/data/load.hpp"
#include "worker/engines/devices/backend.hpp"
#include "worker/families/registry.hpp"
#include "worker/metrics/measure.hpp"
#include "worker/metrics/score.hpp"

namespace qrace {
namespace {

constexpr std::size_t kPopulation = 28'000;
constexpr std::size_t kTestEvents = 6000;
constexpr std::size_t kModels = 300;
constexpr std::uint32_t kConfirmRuns = 400;

struct Model {
  std::vector<double> predictions;  ///< For the population.
  double truth = 0;                 ///< Its metric there, with no cap.
};

/// From the best to the worst.
std::vector<Model> train_models(const data::Dataset& events) {
  auto engines = devices::make_engines(protocol::Device::cpu, events);
  std::vector<Model> trained;
  for (Seed seed = 0; seed < kModels; ++seed) {
    Settings settings({{"layers", "dense16 +sum dense8"}, {"learning_rate", 0.01}, {"epochs", 10}}, "[[candidates]]");
    const auto networks = families::find_family("network").train_model(engines, settings, seed).networks;
    auto values = *models::predict_sum(engines.select(networks.front().architecture), networks, events.holdout);
    const double truth = metrics::measure(events.metrics->raced, {events, events.holdout, values});
    trained.push_back({std::move(values), truth});
  }
  std::ranges::sort(trained, {}, &Model::truth);
  return trained;
}

/// Independent draws from the population, as both the test set and the hold-out of a data set.
class Draw {
 public:
  Draw(const data::Dataset& population, std::size_t size, Random& random) : marks_(size, 1), data_(population) {
    for (std::size_t i = 0; i < size; ++i) {
      places_.push_back(random.below(kPopulation));
      events_.push_back(population.holdout[places_.back()]);
    }
    auto plan = *population.metrics;
    plan.independent = marks_;
    data_.metrics = std::make_shared<const data::MetricPlan>(std::move(plan));
    data_.test = data_.holdout = events_;
  }

  protocol::Outcome score(const Model& model, const protocol::Scoring& scoring) const {
    std::vector<double> values(places_.size());
    std::ranges::transform(places_, values.begin(), [&](std::size_t place) { return model.predictions[place]; });
    return metrics::score(data_, scoring, values);
  }

 private:
  std::vector<std::size_t> places_;
  std::vector<std::uint32_t> events_;
  std::vector<std::uint8_t> marks_;
  data::Dataset data_;
};

double confirm(const data::Dataset& population, std::span<const Model> trained, const Model& pilot, std::size_t size,
               Random& random) {
  const study::Guarantee guarantee;
  Confirmation confirmation{plan_confirmation(guarantee, 0, kConfirmRuns)};
  const auto terms = Draw(population, kTestEvents, random).score(pilot, {protocol::Purpose::pilot}).scores.confirmation;
  const Draw holdout(population, size, random);
  std::vector<ConfirmationRun> known(trained.size());
  for (std::uint32_t number = 0; number < kConfirmRuns; ++number) {
    const auto model = random.below(trained.size());
    if (known[model].estimate == kInfinity) {
      const auto outcome = holdout.score(trained[model], {protocol::Purpose::confirm, confirmation.plan.risk, terms});
      known[model] = {outcome.loss, outcome.scores.confirmation.at(0)};
    }
    confirmation.runs[number] = known[model];
  }
  return judge_confirmation(guarantee, confirmation).bound;
}

void resample(const std::string& file, const std::string& metric, int draws) {
  const Json table{{"path", file},     {"inputs", "deposits"}, {"target", "energy"}, {"loss", "relative_rmse"},
                   {"metric", metric}, {"train_size", 2048},   {"test_size", 200},   {"holdout_size", kPopulation}};
  platform::PrivateMemory memory;
  const auto population = data::load_data(data::read_data_spec(table), ".", 1, memory).dataset;
  const auto trained = train_models(population);
  const Model& at_quantile = trained[kModels * 9 / 10 - 1];
  fmt::print("{}: the median training has {:.5f} on the population, and the 90% quantile is {:.5f}\n", metric,
             trained[kModels / 2].truth, at_quantile.truth);
  Random random(1);
  for (const std::size_t size : {2000, 6000, 20'000}) {
    int wrong = 0;
    double excess = 0;
    for (int draw = 0; draw < draws; ++draw) {
      const double bound = confirm(population, trained, at_quantile, size, random);
      wrong += bound < at_quantile.truth;
      excess += (bound / at_quantile.truth - 1) / draws;
    }
    fmt::print("{:>6} hold-out events: {} of {} bounds are false, and their mean is {:.1f}% above the truth\n", size,
               wrong, draws, 100 * excess);
  }
}

}  // namespace
}  // namespace qrace

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: new_events SHOWERS.h5 [METRIC [DRAWS]]\n");
    return qrace::exit_bad_input;
  }
  qrace::resample(argv[1], argc > 2 ? argv[2] : "relative_rmse", argc > 3 ? std::stoi(argv[3]) : 200);
}
