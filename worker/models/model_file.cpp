#include "worker/models/model_file.hpp"

#include <algorithm>
#include <cmath>

#include "common/io/hdf5_archive.hpp"
#include "common/io/output_check.hpp"
#include "worker/data/spec.hpp"
#include "worker/models/graph_json.hpp"

namespace qrace::models {
namespace {

constexpr std::uint32_t kFormatVersion = 2;

/// The layout of one network's group, for writing and for reading. A model's texts are columns of one row, since HDF5
/// keeps no checksum of an attribute's text.
void transfer(const auto& group, auto& network) {
  group.column("weights", network.weights);
  const auto units = [&](const std::string& name, auto& rows) {
    group.column((name + "_offset").c_str(), rows, &nn::Unit::offset);
    group.column((name + "_size").c_str(), rows, &nn::Unit::size);
  };
  units("cell", network.scaling.cells);
  units("extra", network.scaling.extras);
  units("output", network.scaling.outputs);
}

Json read_json(const io::ArchiveReader& root, const char* name) {
  std::vector<std::string> texts;
  root.column(name, texts);
  auto value = Json::parse(texts.empty() ? "" : texts[0], nullptr, false);
  if (!value.is_object()) throw Error("/{} is not a JSON object", name);
  return value;
}

/// Format 1 has only the words of the study.
nn::Architecture parse_architecture(const io::ArchiveReader& group, const data::DataLayout& layout) {
  std::vector<std::string> layers(1);
  std::vector<std::string> activation(1);
  group.column("layers", layers);
  group.column("activation", activation);
  Settings settings({{"layers", layers[0]}, {"activation", activation[0]}}, "a network");
  return nn::read_architecture(settings, layout);
}

nn::Network read_network(const io::ArchiveReader& group, const data::DataLayout& layout, std::uint32_t version) {
  nn::Network network{version == 1 ? parse_architecture(group, layout)
                                   : graph_from_json(read_json(group, "graph"), layout)};
  transfer(group, network);
  const nn::Architecture& architecture = network.architecture;
  const auto fits = [](const std::vector<nn::Unit>& units, int count) {
    return std::ssize(units) == count && std::ranges::all_of(units, [](nn::Unit unit) { return unit.size > 0; });
  };
  const nn::Scaling& scaling = network.scaling;
  if (network.weights.size() != architecture.weight_count() + architecture.statistic_count() ||
      !fits(scaling.cells, layout.shape.channels) || !fits(scaling.extras, nn::extra_columns(layout)) ||
      !fits(scaling.outputs, layout.outputs)) {
    throw Error("its weights and units do not fit the layers \"{}\"", architecture.text);
  }
  return network;
}

void transfer_sizes(const auto& root, auto& model) {
  root.column("outputs", model.outputs);
  root.attribute("channels", model.shape.channels);
  root.attribute("height", model.shape.height);
  root.attribute("width", model.shape.width);
  root.attribute("scalars", model.scalars);
}

Model read_contents(const io::ArchiveReader& root, std::uint32_t version) {
  Model model{.data = read_json(root, "data"), .origin = read_json(root, "origin")};
  transfer_sizes(root, model);
  const auto group = root.group("networks");
  int count = 0;
  group.attribute("count", count);
  if (std::min({model.shape.channels, model.shape.height, model.shape.width, count}) < 1 || model.scalars < 0 ||
      model.outputs.empty()) {
    throw Error("one of its sizes is below 1");
  }
  const data::DataSpec spec = data::read_data_spec(model.data);
  if (data::classifies(spec.loss) &&
      spec.classes.size() != model.outputs.size() + (spec.loss == data::Loss::logistic)) {
    throw Error("its classes do not fit its outputs");
  }
  for (int i = 0; i < count; ++i) {
    model.networks.push_back(read_network(group.group(std::to_string(i).c_str()), model.layout(), version));
    if (model.networks.back().architecture != model.networks.front().architecture) {
      throw Error("its networks differ in their layers");
    }
  }
  return model;
}

void write_contents(const io::ArchiveWriter& root, const Model& model) {
  root.attribute("format", std::string(kModelFormat));
  root.attribute("format_version", kFormatVersion);
  root.column("data", std::vector{json_text(model.data)});
  root.column("origin", std::vector{json_text(model.origin)});
  transfer_sizes(root, model);
  const auto group = root.group("networks");
  group.attribute("count", static_cast<int>(model.networks.size()));
  for (std::size_t i = 0; i < model.networks.size(); ++i) {
    const nn::Network& network = model.networks[i];
    const std::vector layers{network.architecture.text};
    const std::vector activation{std::string(name_of(network.architecture.activation))};
    const auto own = group.group(std::to_string(i).c_str());
    own.column("layers", layers);
    own.column("activation", activation);
    own.column("graph", std::vector{json_text(graph_to_json(network.architecture))});
    transfer(own, network);
  }
}

}  // namespace

void write_model(const std::filesystem::path& file, const Model& model) {
  io::OutputFile out(file);
  io::write_archive(out, [&](const io::ArchiveWriter& root) { write_contents(root, model); });
  out.commit();
}

Model read_model(const std::filesystem::path& file) {
  const H5::H5File archive = io::open_hdf5(file);
  const auto format = io::format_of(file);
  std::uint32_t version = 0;
  if (format == kModelFormat) {
    try {
      const io::ArchiveReader root(archive.openGroup("/"));
      root.attribute("format_version", version);
      if (version <= kFormatVersion) return read_contents(root, version);
    } catch (const Error& error) {
      throw InputError("{}: this model is damaged: {}; copy or export it again", file.string(), error.what());
    } catch (const H5::Exception&) {
      throw InputError("{}: this model is damaged; copy or export it again", file.string());
    }
    throw InputError("{}: this model has format {}, and this qrace reads up to {}; use a newer qrace", file.string(),
                     version, kFormatVersion);
  }
  throw InputError("{}: this HDF5 file is not a qrace model{}; `qrace export` makes one from a race's log",
                   file.string(), format.empty() ? ", or is damaged" : "");
}

}  // namespace qrace::models
