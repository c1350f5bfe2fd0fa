#include "worker/models/graph_json.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "worker/nn/extras.hpp"

namespace qrace::models {
namespace {

using nn::Layer;

constexpr std::size_t kMostLayers = 1024;
constexpr std::array<std::pair<const char*, int Layer::*>, 8> kWholeFields{{{"input", &Layer::input},
                                                                            {"shortcut", &Layer::shortcut},
                                                                            {"size", &Layer::size},
                                                                            {"stride", &Layer::stride},
                                                                            {"padding", &Layer::padding},
                                                                            {"depth_size", &Layer::depth_size},
                                                                            {"depth_stride", &Layer::depth_stride},
                                                                            {"depth_padding", &Layer::depth_padding}}};

Json to_json(const nn::Grid& grid) { return {grid.height, grid.width, grid.depth, grid.channels}; }

Json to_json(const Layer& layer) {
  Json node{{"kind", nn::kLayerNames[static_cast<std::size_t>(layer.kind)]},
            {"in", to_json(layer.in)},
            {"out", to_json(layer.out)},
            {"bias", layer.bias},
            {"rate", layer.rate},
            {"activation", name_of(layer.activation)},
            {"extras", layer.extras},
            {"first_weight", layer.first_weight},
            {"first_statistic", layer.first_statistic}};
  for (const auto& [name, field] : kWholeFields) node[name] = layer.*field;
  return node;
}

/// `last` stands for any name that is not among the earlier ones.
template <class Enum>
Enum find_name(std::span<const std::string_view> names, const Json& name, Enum last) {
  return std::min(static_cast<Enum>(std::ranges::find(names, name.get<std::string>()) - names.begin()), last);
}

Layer read_layer(const Json& node, const data::DataLayout& layout) {
  Layer layer{.kind = find_name(nn::kLayerNames, node.at("kind"), Layer::Kind::add),
              .out = {.channels = node.at("out").at(3)},
              .bias = node.at("bias"),
              .rate = node.at("rate"),
              .activation = find_name(nn::kActivationNames, node.at("activation"), nn::Activation::identity)};
  for (const auto& [name, field] : kWholeFields) layer.*field = node.at(name);
  if (layer.kind == Layer::Kind::append) {
    const int first = node.at("extras").at(0);
    layer.extras.resize(node.at("extras").size());
    if (first < 0 || first + std::ssize(layer.extras) > nn::extra_columns(layout)) throw Error("appends no extra");
    std::iota(layer.extras.begin(), layer.extras.end(), first);
  }
  return layer;
}

nn::Architecture rebuild(const Json& stored, const data::DataLayout& layout) {
  nn::Architecture architecture{
      .text = stored.at("text"),
      .activation = find_name(nn::kActivationNames, stored.at("activation"), nn::Activation::identity),
      .input = layout.shape,
      .is_volume = stored.at("is_volume"),
      .cell_scaling = find_name(nn::kCellScalingNames, stored.at("cell_scaling"), nn::CellScaling::sqrt),
      .log_offset = stored.at("log_offset"),
      .log_targets = stored.at("log_targets")};
  if (stored.at("layers").size() > kMostLayers || !(architecture.log_offset > 0)) throw Error("is malformed");
  for (const Json& node : stored.at("layers")) nn::add_layer(architecture, read_layer(node, layout));
  return architecture;
}

}  // namespace

Json graph_to_json(const nn::Architecture& architecture) {
  Json layers = Json::array();
  for (const Layer& layer : architecture.layers) layers.push_back(to_json(layer));
  return {{"text", architecture.text},
          {"activation", name_of(architecture.activation)},
          {"is_volume", architecture.is_volume},
          {"cell_scaling", nn::kCellScalingNames[static_cast<std::size_t>(architecture.cell_scaling)]},
          {"log_offset", architecture.log_offset},
          {"log_targets", architecture.log_targets},
          {"layers", std::move(layers)}};
}

nn::Architecture graph_from_json(const Json& stored, const data::DataLayout& layout) {
  try {
    nn::Architecture architecture = rebuild(stored, layout);
    // This also catches names that are unknown, and numbers that a conversion has changed.
    if (graph_to_json(architecture) == stored && std::cmp_equal(architecture.outputs(), layout.outputs)) {
      return architecture;
    }
  } catch (const Json::exception&) {
    throw Error("its graph lacks a field, or has one of the wrong type");
  } catch (const Error& error) {
    throw Error("its layers do not fit its inputs: one {}", error.what());
  }
  throw Error("its layers do not fit its inputs and outputs");
}

}  // namespace qrace::models
