#include "worker/runtime/retrain.hpp"

#include "common/base/clock.hpp"
#include "common/platform/node.hpp"
#include "common/platform/private_memory.hpp"
#include "worker/data/load.hpp"
#include "worker/data/source.hpp"
#include "worker/engines/devices/backend.hpp"
#include "worker/families/registry.hpp"
#include "worker/metrics/measure.hpp"
#include "worker/models/model_file.hpp"
#include "worker/models/onnx_file.hpp"

namespace qrace::runtime {
namespace {

class DeadlineSupervisor final : public protocol::Supervisor {
 public:
  explicit DeadlineSupervisor(double limit) : limit_(limit) {}

  bool wanted(std::size_t /*job*/) override { return watch_.seconds() < limit_; }
  void finish(std::size_t /*job*/, protocol::Outcome outcome) override { outcome_ = std::move(outcome); }
  const protocol::Outcome& outcome() const { return outcome_; }

 private:
  double limit_;
  Stopwatch watch_;
  protocol::Outcome outcome_{.ending = protocol::Ending::timed_out};
};

/// For a family that makes no model of ours.
protocol::Outcome run_trainer(const families::Family& family, const protocol::RetrainRequest& request,
                              const data::Dataset* data) {
  if (std::error_code ignored; exists(request.out, ignored) && !is_directory(request.out)) {
    throw InputError("{} is a file, and a {} leaves its output in a folder; choose another --out", request.out.string(),
                     family.name);
  }
  const cpu_set_t cores = platform::own_affinity();
  const families::TrainerContext context{.data = data,
                                         .cores = CPU_COUNT(&cores),
                                         .study_directory = absolute(request.study_directory),
                                         .output_directory = absolute(request.out)};
  const auto trainer = family.make_trainer(context);
  DeadlineSupervisor supervisor(request.study.run_timeout.value_or(kInfinity));
  trainer->train({&request.job, 1}, supervisor);
  return supervisor.outcome();
}

std::vector<std::string> output_names(const data::DataSpec& spec, const data::Source& source) {
  std::vector<std::string> names;
  if (data::classifies(spec.loss)) {
    // The one output under `logistic` is the logit of the second class.
    for (const auto label : std::span(spec.classes).subspan(spec.loss == data::Loss::logistic)) {
      names.push_back(fmt::format("logit({})", label));
    }
    return names;
  }
  for (const data::Column& target : source.targets) {
    for (std::size_t i = 0; i < target.width(); ++i) {
      names.push_back(target.width() == 1 ? target.text() : fmt::format("{}[{}]", target.text(), i));
    }
  }
  return names;
}

data::LoadedData load_same_data(const protocol::RetrainRequest& request, const data::DataSpec& spec,
                                platform::NodeMemory& memory) {
  data::LoadedData data;
  try {
    data = data::load_data(spec, request.study_directory, request.study.seed, memory);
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

protocol::Retrained retrain(const protocol::RetrainRequest& request) {
  const Json parameters = Json::parse(request.job.parameters);
  const families::Family& family = families::find_family(parameters.at("family").get<std::string>());
  if (family.train_model) {
    models::check_model_file(request.out);
  } else if (models::is_onnx(request.out)) {
    throw InputError("qrace has no model of this candidate to write as ONNX; --out names a folder for its {{output}}");
  }
  const devices::Backend backend = devices::choose_backend(request.device);

  const Json& table = request.study.settings.at("data");
  if (table.is_null()) return {run_trainer(family, request, nullptr), backend.kind};
  const data::DataSpec spec = data::read_data_spec(table);
  platform::PrivateMemory memory;
  const data::Dataset data = load_same_data(request, spec, memory).dataset;
  if (!family.train_model) return {run_trainer(family, request, &data), backend.kind};

  const data::Source source(data::find_files(spec.paths, request.study_directory, "path").front(), "path", spec);
  models::Model model{
      .data = table, .shape = data.layout.shape, .scalars = data.layout.scalars, .outputs = output_names(spec, source)};
  auto engines = devices::make_engines(backend.device, data);
  Settings settings(parameters, "[[candidates]]");
  auto [outcome, networks] = family.train_model(engines, settings, request.job.seed);
  protocol::Retrained retrained{
      .outcome = std::move(outcome), .backend = backend.kind, .weight_count = models::count_weights(networks)};
  if (retrained.outcome.ending == protocol::Ending::trained && !data.holdout.empty()) {
    const auto predictions = models::predict_sum(engines.select(networks.front().architecture), networks, data.holdout);
    retrained.holdout_loss = metrics::measure(spec.metric, {data, data.holdout, *predictions});
  }
  model.networks = std::move(networks);
  retrained.write = [model = std::move(model), source, out = request.out](const Json& origin) mutable {
    model.origin = origin;
    models::is_onnx(out) ? models::write_onnx(out, model, source) : models::write_model(out, model);
  };
  return retrained;
}

}  // namespace qrace::runtime
