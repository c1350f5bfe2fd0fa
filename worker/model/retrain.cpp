#include "worker/model/retrain.hpp"

#include "common/clock.hpp"
#include "common/node.hpp"
#include "common/output_check.hpp"
#include "common/private_memory.hpp"
#include "worker/data/load.hpp"
#include "worker/data/source.hpp"
#include "worker/families.hpp"
#include "worker/model/model_file.hpp"
#include "worker/network/backend.hpp"
#include "worker/network/engine.hpp"
#include "worker/network/loss.hpp"

namespace qrace {
namespace {

class Timekeeper final : public Supervisor {
 public:
  explicit Timekeeper(double limit) : limit_(limit) {}

  bool wanted(std::size_t /*job*/) override { return watch_.seconds() < limit_; }
  void finish(std::size_t /*job*/, Outcome outcome) override { outcome_ = std::move(outcome); }
  const Outcome& outcome() const { return outcome_; }

 private:
  double limit_;
  Stopwatch watch_;
  Outcome outcome_{.ending = Ending::timed_out};
};

/// For a family that makes no model of ours.
Outcome run_trainer(const Family& family, const RetrainRequest& request, const Dataset* data) {
  if (std::error_code ignored; exists(request.out, ignored) && !is_directory(request.out)) {
    throw InputError("{} is a file, and a {} leaves its output in a folder; choose another --out", request.out.string(),
                     family.name);
  }
  const cpu_set_t cores = own_affinity();
  const Workplace workplace{.data = data,
                            .cores = CPU_COUNT(&cores),
                            .study_directory = absolute(request.study_directory),
                            .output_directory = absolute(request.out)};
  const auto trainer = family.make_trainer(workplace);
  Timekeeper timekeeper(request.study.run_timeout.value_or(kInfinity));
  trainer->train({&request.job, 1}, timekeeper);
  return timekeeper.outcome();
}

std::vector<std::string> output_names(const DataSpec& spec, const std::filesystem::path& directory) {
  std::vector<std::string> names;
  if (classifies(spec.loss)) {
    // The one output under `logistic` is the logit of the second class.
    for (const auto label : std::span(spec.classes).subspan(spec.loss == Loss::logistic)) {
      names.push_back(fmt::format("logit({})", label));
    }
    return names;
  }
  const Source source(find_files(spec.paths, directory, "path").front(), "path", spec);
  for (const Column& target : source.targets) {
    for (std::size_t i = 0; i < target.width(); ++i) {
      names.push_back(target.width() == 1 ? target.text() : fmt::format("{}[{}]", target.text(), i));
    }
  }
  return names;
}

LoadedData load_same_data(const RetrainRequest& request, const DataSpec& spec, NodeMemory& memory) {
  LoadedData data;
  try {
    data = load_data(spec, request.study_directory, request.study.seed, memory);
  } catch (const InputError& error) {
    throw InputError("{}. If the study has moved since the race, give its new path with --study", error.what());
  }
  if (const auto fingerprint = fmt::format("{:016x}", data.fingerprint); fingerprint != request.data_fingerprint) {
    throw InputError("{}: its values are not those that the race trained on (fingerprint {}, was {}); restore them",
                     (request.study_directory / spec.paths.front()).string(), fingerprint, request.data_fingerprint);
  }
  return data;
}

}  // namespace

Retrained retrain(const RetrainRequest& request) {
  const Json parameters = Json::parse(request.job.parameters);
  const Family& family = find_family(parameters.at("family").get<std::string>());
  if (family.train_model) check_output(request.out, "out", {kModelFormat});
  const Backend backend = choose_backend(request.device);

  const Json& table = request.study.settings.at("data");
  if (table.is_null()) return {run_trainer(family, request, nullptr), backend.kind};
  const DataSpec spec = read_data_spec(table);
  PrivateMemory memory;
  const Dataset data = load_same_data(request, spec, memory).dataset;
  if (!family.train_model) return {run_trainer(family, request, &data), backend.kind};

  Model model{.data = table,
              .shape = data.layout.shape,
              .scalars = data.layout.scalars,
              .outputs = output_names(spec, request.study_directory)};
  const auto engine = make_engine(backend.device, data);
  Settings settings(parameters, "[[candidates]]");
  auto [outcome, networks] = family.train_model(*engine, settings, request.job.seed);
  Retrained retrained{.outcome = std::move(outcome), .backend = backend.kind, .weight_count = count_weights(networks)};
  if (retrained.outcome.ending == Ending::trained && !data.holdout.empty()) {
    retrained.holdout_loss = score(data, data.holdout, *predict_sum(*engine, networks, data.holdout));
  }
  model.networks = std::move(networks);
  retrained.write = [model = std::move(model), out = request.out](const Json& origin) mutable {
    model.origin = origin;
    write_model(out, model);
  };
  return retrained;
}

}  // namespace qrace
