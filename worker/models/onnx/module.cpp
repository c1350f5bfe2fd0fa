#include "worker/models/onnx/module.hpp"

#include <onnx/checker.h>

#include <algorithm>
#include <cfloat>
#include <climits>
#include <ranges>

#include "worker/models/onnx/network.hpp"

namespace qrace::onnx_writer {
namespace {

/// Those of ONNX 1.12, which ONNX Runtime has read since its own 1.12.
constexpr int kIrVersion = 8;
constexpr int kOperatorSet = 17;

Value join(Builder& graph, const std::vector<Value>& rows) {
  return rows.size() == 1 ? rows[0] : graph.apply("Concat", rows, {{"axis", 1}});
}

Value add_input(Builder& graph, const Input& input) {
  return graph.input(input.name, input.description, {input.dimensions.begin(), input.dimensions.end()});
}

/// Each event's cells as one row, in the order [channel][height][width], as [data] scales them.
Value add_cells(Builder& graph, const Request& request) {
  std::vector<Value> rows;
  rows.reserve(request.cells.size());
  for (const auto& input : request.cells) rows.push_back(graph.apply("Flatten", {add_input(graph, input)}));
  Value cells = join(graph, rows);

  const std::size_t channels = request.model.shape.channels;
  Wholes places;
  std::vector<float> shares;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t cell = channel; cell < request.origins.size(); cell += channels) {
      places.push_back(request.origins[cell].value);
      shares.push_back(request.origins[cell].share);
    }
  }
  const bool is_shared = std::ranges::min(shares) < 1;
  if (is_shared || !std::ranges::is_sorted(places)) {
    cells = graph.apply("Gather", {cells, graph.wholes(places)}, {{"axis", 1}});
  }
  if (is_shared) cells = graph.apply("Mul", {cells, graph.floats(shares, {std::ssize(shares)})});
  const auto scaling = request.spec.cell_scaling;
  return scale_cells(graph, cells,
                     scaling == data::CellScaling::log    ? nn::CellScaling::log
                     : scaling == data::CellScaling::sqrt ? nn::CellScaling::sqrt
                                                          : nn::CellScaling::none,
                     request.spec.log_offset);
}

/// The table of nn::Extras.
Value add_extras(Builder& graph, const Request& request, const Value& cells) {
  const auto [height, width, channels] = request.model.shape;
  std::vector<float> places;
  for (int cell = 0; cell < channels * height * width; ++cell) {
    const int x = cell % width;
    const int y = cell / width % height;
    places.insert(places.end(),
                  {static_cast<float>(x - 0.5 * (width - 1)), static_cast<float>(y - 0.5 * (height - 1))});
  }
  const auto sum = [&](const Value& row) { return graph.apply("ReduceSum", {row, graph.wholes({1})}); };
  const Value positive = graph.apply("Relu", {cells});
  const Value moments = graph.apply("MatMul", {positive, graph.floats(places, {std::ssize(places) / 2, 2})});
  const Value mass = graph.apply("Max", {sum(positive), graph.number(FLT_MIN)});
  std::vector<Value> columns{sum(cells), graph.apply("Div", {moments, mass})};
  if (request.model.scalars > 0) columns.insert(columns.begin(), request.scalars.name);
  return join(graph, columns);
}

/// What `qrace predict` writes.
void add_outputs(Builder& graph, const Request& request, Value sum) {
  const auto& classes = request.spec.classes;
  if (!data::classifies(request.spec.loss))
    return graph.output(sum, "predictions", {std::ssize(request.model.outputs)});
  if (request.spec.loss == data::Loss::logistic) sum = join(graph, {graph.apply("Sub", {sum, sum}), sum});
  graph.output(graph.apply("Softmax", {sum}), "probabilities", {std::ssize(classes)});
  const Value likeliest = graph.apply("ArgMax", {sum}, {{"axis", 1}, {"keepdims", 0}});
  graph.output(graph.apply("Gather", {graph.wholes(classes), likeliest}), "labels", {}, onnx::TensorProto::INT64);
}

void add_model(Builder& graph, const Request& request) {
  const auto& model = request.model;
  const Value row = add_cells(graph, request);
  if (model.scalars > 0) add_input(graph, request.scalars);
  const bool appends = model.networks.front().architecture.has(nn::Layer::Kind::append);
  const Value extras = appends ? add_extras(graph, request, row) : "";
  const Value cells = graph.reshape(row, {model.shape.channels, model.shape.height, model.shape.width});
  // The smallest terms, which boosting adds last, lose least if they are summed first.
  Value sum;
  for (const nn::Network& network : std::views::reverse(model.networks)) {
    const Value term = add_network(graph, network, cells, extras);
    sum = sum.empty() ? term : graph.apply("Add", {sum, term});
  }
  add_outputs(graph, request, sum);
}

std::string serialise(const Request& request) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("qrace");
  model.add_opset_import()->set_version(kOperatorSet);
  for (const auto& [key, value] : request.metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  model.mutable_graph()->set_name("qrace");
  Builder graph(*model.mutable_graph());
  add_model(graph, request);
  if (model.ByteSizeLong() > INT_MAX) throw InputError("this model is over ONNX's limit of 2 GB; write it as .h5");
  try {
    onnx::checker::check_model(model, /*full_check=*/true);
  } catch (const std::runtime_error& error) {
    throw Error("ONNX's checker rejects the model, which is a fault in qrace: {}", error.what());
  }
  return model.SerializeAsString();
}

}  // namespace

extern "C" const Module qrace_onnx_module{serialise};

}  // namespace qrace::onnx_writer
