// Trains networks for the Python tests and benchmarks. Each line of standard input is a request, and gets one line
// back:
//
//   {"data": {a [data] table}, "device": "cpu", "runs": [{"seed": 1, "keys": {a candidate}}], "details": false}
//
// The runs of a request form one cohort. With "details", the answer has all that is needed to repeat them in PyTorch.
#include <ctime>
#include <iostream>

#include "common/private_memory.hpp"
#include "worker/data/load.hpp"
#include "worker/network/backend.hpp"
#include "worker/network/training.hpp"

namespace qrace {
namespace {

Json to_json(std::span<const Unit> units) {
  Json list = Json::array();
  for (const Unit unit : units) list.push_back({unit.offset, unit.size});
  return list;
}

template <class Number>
Json to_json(std::span<const Number> numbers) {
  return std::vector(numbers.begin(), numbers.end());
}

void add_details(Json& answer, Engine& engine, const Training& training, const Network& network) {
  const Recipe& recipe = training.recipe;
  Random random(recipe.sampling.subsample_seed(training.seed));
  auto subsample = draw_subsample(engine.data(), recipe.sampling.train_size, random);
  const auto fitted = std::span(subsample).first(recipe.fit_size());
  for (std::size_t epoch = 0; epoch < recipe.epochs; ++epoch) {
    random.sample_to_front(fitted, fitted.size());
    answer["orders"].push_back(to_json<std::uint32_t>(fitted));
  }
  answer["validation"] = to_json<std::uint32_t>(std::span(subsample).subspan(fitted.size()));
  answer["test"] = to_json(engine.data().test);
  answer["initial_weights"] = initial_weights(recipe.architecture, recipe.sampling.weights_seed(training.seed));
  answer["weights"] = network.weights;
  answer["predictions"] = predict(engine, network, engine.data().test);
  answer["scaling"] = {{"cells", to_json(network.scaling.cells)},
                       {"extras", to_json(network.scaling.extras)},
                       {"outputs", to_json(network.scaling.outputs)},
                       {"penalty", network.scaling.penalty}};
}

/// A data set on a device. It lasts from request to request, as it does in a worker.
struct Bench {
  Bench(const Json& table, Device device)
      : data(load_data(read_data_spec(table), ".", 1, memory).dataset), engine(make_engine(device, data)) {}

  PrivateMemory memory;
  Dataset data;
  std::unique_ptr<Engine> engine;
};

Json train(Engine& engine, const Json& request) {
  const std::clock_t start = std::clock();
  std::vector<Training> trainings;
  for (const Json& run : request.at("runs")) {
    Settings settings(run.at("keys"), "[[candidates]]");
    trainings.push_back({read_recipe(settings, engine.data().layout), run.at("seed")});
    settings.reject_unknown();
  }
  std::vector<Trained> results(trainings.size());
  train_cohort(
      engine, trainings, [](std::size_t) { return true; },
      [&](std::size_t i, Trained trained) { results[i] = std::move(trained); });

  Json answer{{"seconds", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC}};
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto& [outcome, network] = results[i];
    Json run{{"loss", outcome.loss},
             {"ending", name_of(outcome.ending)},
             {"curve", outcome.curve},
             {"parameters", network.weights.size()}};
    if (request.value("details", false)) add_details(run, engine, trainings[i], network);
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
      const Backend backend = choose_backend(Settings(request, "").choice("device", kDeviceNames, Device::cpu));
      if (const Json wanted{request.at("data"), backend.kind}; wanted != held) {
        bench = std::make_unique<Bench>(request.at("data"), backend.device);
        held = wanted;
      }
      answer = train(*bench->engine, request);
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
