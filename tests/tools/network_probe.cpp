// Trains networks for the Python tests and benchmarks. Each line of standard input is a request, and gets one line
// back:
//
//   {"data": {a [data] table}, "device": "cpu", "runs": [{"seed": 1, "keys": {a candidate}}], "details": false}
//
// The runs of a request form one cohort. With "details", the answer has all that is needed to repeat them in PyTorch.
#include <ctime>
#include <iostream>

#include "common/platform/private_memory.hpp"
#include "worker/data/load.hpp"
#include "worker/engines/devices/backend.hpp"
#include "worker/families/network/training.hpp"

namespace qrace {
namespace {

Json to_json(std::span<const nn::Unit> units) {
  Json list = Json::array();
  for (const nn::Unit unit : units) list.push_back({unit.offset, unit.size});
  return list;
}

template <class Number>
Json to_json(std::span<const Number> numbers) {
  return std::vector(numbers.begin(), numbers.end());
}

void add_details(Json& answer, engines::EngineChain& engines, const network::Training& training,
                 const nn::Network& network) {
  engines::TrainingPlan plan = network::make_plan(engines.select(network.architecture), training);
  for (std::size_t epoch = 0; epoch < plan.batches.epochs; ++epoch) {
    plan.shuffle.sample_to_front(std::span(plan.fit), plan.fit.size());
    answer["orders"].push_back(plan.fit);
  }
  answer["noise"] = plan.noise;
  answer["validation"] = plan.validate;
  answer["test"] = to_json(plan.test);
  for (const nn::Layer& layer : network.architecture.layers) {
    for (const auto end : {layer.first_bias(), layer.first_slope(), layer.end_weight()})
      answer["tensor_ends"].push_back(end);
  }
  answer["initial_weights"] = plan.initial.weights;
  answer["weights"] = network.weights;
  answer["predictions"] = engines.predict(network, plan.test);
  answer["scaling"] = {{"cells", to_json(network.scaling.cells)},
                       {"extras", to_json(network.scaling.extras)},
                       {"outputs", to_json(network.scaling.outputs)},
                       {"penalty", network.scaling.penalty}};
}

/// A data set on a device. It lasts from request to request, as it does in a worker.
struct Bench {
  Bench(const Json& table, protocol::Device device)
      : data(data::load_data(data::read_data_spec(table), ".", 1, memory).dataset),
        engines(devices::make_engines(device, data)) {}

  platform::PrivateMemory memory;
  data::Dataset data;
  engines::EngineChain engines;
};

Json train(engines::EngineChain& engines, const Json& request) {
  const std::clock_t start = std::clock();
  std::vector<network::Training> trainings;
  for (const Json& run : request.at("runs")) {
    Settings settings(run.at("keys"), "[[candidates]]");
    trainings.push_back({network::read_recipe(settings, engines.data().layout), run.at("seed")});
    settings.reject_unknown();
  }
  std::vector<models::TrainedSum> results(trainings.size());
  network::train_cohort(engines, trainings,
                        {[](std::size_t) { return true; },
                         [&](std::size_t i, models::TrainedSum trained) { results[i] = std::move(trained); }});

  Json answer{{"seconds", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC}};
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto& outcome = results[i].outcome;
    const auto& network = results[i].networks.front();
    Json run{{"loss", outcome.loss},
             {"ending", name_of(outcome.ending)},
             {"curve", outcome.curve},
             {"engine", name_of(outcome.engine)},
             {"parameters", network.architecture.weight_count()}};
    if (request.value("details", false)) add_details(run, engines, trainings[i], network);
    answer["runs"].push_back(std::move(run));
  }
  return answer;
}

void serve() {
  Json held;
  std::unique_ptr<Bench> bench;
  for (std::string line; std::getline(std::cin, line);) {
    const Json request = Json::parse(line);
    Json answer;
    try {
      const devices::Backend backend = devices::choose_backend(
          Settings(request, "").choice("device", protocol::kDeviceNames, protocol::Device::cpu));
      if (const Json wanted{request.at("data"), backend.kind}; wanted != held) {
        bench = std::make_unique<Bench>(request.at("data"), backend.device);
        held = wanted;
      }
      answer = train(bench->engines, request);
      answer["backend"] = {backend.kind, backend.detail};
    } catch (const InputError& error) {
      answer = {{"error", error.what()}};
    }
    std::cout << answer << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace qrace

int main() { qrace::serve(); }
