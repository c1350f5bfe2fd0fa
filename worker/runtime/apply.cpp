#include "worker/runtime/apply.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <future>
#include <numeric>

#include "common/base/text.hpp"
#include "common/io/output_check.hpp"
#include "common/platform/node.hpp"
#include "worker/data/load.hpp"
#include "worker/data/source.hpp"
#include "worker/engines/devices/backend.hpp"
#include "worker/models/model_file.hpp"
#include "worker/models/onnx_file.hpp"
#include "worker/models/predictions.hpp"

namespace qrace::runtime {
namespace {

/// The events of one task. They are the same on any number of cores, and so are the predictions.
constexpr std::size_t kTaskOnCpu = 2048;
constexpr std::size_t kTaskOnGpu = 1 << 16;

std::string describe(data::Shape shape, int scalars) {
  return fmt::format("{} × {} × {} cells and {}", shape.channels, shape.height, shape.width,
                     counted(scalars, "scalar"));
}

data::Inputs load_fitting_inputs(const models::Model& model, data::DataSpec spec,
                                 const protocol::PredictRequest& request, const std::filesystem::path& file) {
  if (request.max_empty_events) spec.max_empty_events = request.max_empty_events;
  if (!request.inputs.empty()) spec.inputs = request.inputs;
  if (!request.scalars.empty()) spec.scalars = request.scalars;
  const auto needs = fmt::format("{} needs {} an event", request.model.string(), describe(model.shape, model.scalars));
  data::Inputs inputs;
  try {
    inputs = data::load_inputs(spec, file);
  } catch (const SettingError& error) {
    if (error.key() == "path") throw;
    throw InputError("{}. {}, and --inputs and --scalars say where they are", error.what(), needs);
  }
  if (inputs.shape != model.shape || inputs.scalars_an_event != model.scalars) {
    throw InputError("{}: \"{}\" gives {}, and {}; store the events as they were stored for training", file.string(),
                     fmt::join(spec.inputs, "\", \""), describe(inputs.shape, inputs.scalars_an_event), needs);
  }
  return inputs;
}

/// [event][output]
std::vector<double> predict_all(const models::Model& model, const data::Inputs& inputs, protocol::Device device) {
  const data::DataLayout layout = model.layout();
  const std::size_t task = is_gpu(device) ? kTaskOnGpu : kTaskOnCpu;
  std::vector<std::uint32_t> events(task);
  std::iota(events.begin(), events.end(), 0);
  std::vector<double> predictions(inputs.events * layout.outputs);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t first = 0; (first = next.fetch_add(task)) < inputs.events;) {
      const std::size_t count = std::min(task, inputs.events - first);
      const auto rows = [&](std::span<const float> table, std::size_t width) {
        return table.subspan(first * width, count * width);
      };
      const data::Dataset part{layout, rows(inputs.cells, layout.shape.cells()), rows(inputs.scalars, layout.scalars)};
      auto engines = devices::make_engines(device, part);
      const auto values = models::predict_sum(engines.select(model.networks.front().architecture), model.networks,
                                              std::span(events).first(count));
      std::ranges::copy(*values, &predictions[first * layout.outputs]);
    }
  };

  const cpu_set_t cores = platform::own_affinity();
  const auto threads = std::min<std::size_t>(is_gpu(device) ? 1 : CPU_COUNT(&cores), inputs.events / task + 1);
  std::vector<std::future<void>> helpers(threads - 1);
  for (auto& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  for (auto& helper : helpers) helper.get();
  return predictions;
}

}  // namespace

protocol::Predicted apply_model(const protocol::PredictRequest& request) {
  if (models::is_onnx(request.model) && io::format_of(request.model).empty()) {
    throw InputError("{}: ONNX Runtime applies such a model; for `qrace predict`, export it to a name that ends in .h5",
                     request.model.string());
  }
  const models::Model model = models::read_model(request.model);
  models::check_predictions_file(request.out);
  const protocol::Device device = devices::choose_backend(request.device).device;
  const data::DataSpec spec = data::read_data_spec(model.data);
  models::Predictions predictions;
  for (const auto& file : data::find_files(request.data, "", "path")) {
    // The inputs of one file at a time are in memory.
    auto outputs = predict_all(model, load_fitting_inputs(model, spec, request, file), device);
    try {
      predictions.append(file, models::interpret(std::move(outputs), model.outputs, spec));
    } catch (const InputError& error) {
      throw InputError("{}: {}", file.string(), error.what());
    }
  }
  models::write_predictions(request.out, predictions);
  return {predictions.files, predictions.file_events, predictions.columns()};
}

}  // namespace qrace::runtime
