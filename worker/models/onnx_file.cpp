#include "worker/models/onnx_file.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "common/io/output_check.hpp"
#include "common/io/output_file.hpp"
#include "common/platform/module.hpp"
#include "worker/models/onnx/module.hpp"

namespace qrace::models {
namespace {

/// Empty in a build without ONNX.
constexpr std::string_view kOnnxModule = QRACE_ONNX_MODULE;

std::string extension_of(const std::filesystem::path& file) { return boost::to_lower_copy(file.extension().string()); }

const onnx_writer::Module& onnx_module() {
  if (kOnnxModule.empty()) {
    throw InputError("this qrace was built without ONNX; install libonnx and build it again, or write a .h5 model");
  }
  return *static_cast<const onnx_writer::Module*>(platform::load_module(kOnnxModule, onnx_writer::kModuleSymbol));
}

std::string texts_of(std::span<const data::Column> columns) {
  std::vector<std::string> texts;
  for (const auto& column : columns) texts.push_back(column.text());
  return json_text(texts);
}

/// Flat columns are one row, and each grid is an input of its own.
std::vector<onnx_writer::Input> cell_inputs(std::span<const data::Column> columns) {
  const auto is_flat = [](const data::Column& column) { return column.dimensions().size() < 2; };
  if (std::ranges::all_of(columns, is_flat)) return {{"cells", texts_of(columns), {data::width_of(columns)}}};
  std::vector<onnx_writer::Input> inputs;
  for (const auto& column : columns) {
    inputs.push_back({columns.size() == 1 ? "cells" : fmt::format("cells_{}", inputs.size()), texts_of({&column, 1}),
                      column.dimensions()});
  }
  return inputs;
}

std::map<std::string, std::string> metadata_of(const Model& model) {
  Json all = model.origin;
  all["data"] = model.data;
  all["outputs"] = model.outputs;
  const Json citation = model.origin.value("citation", Json());
  all["certificate"] =
      citation.is_string() && !citation.get<std::string>().empty() ? citation : model.origin.value("role", Json());
  std::map<std::string, std::string> metadata;
  for (const auto& [key, value] : all.items()) {
    const auto text = json_text(value);  // Protocol buffers take only UTF-8.
    metadata[key] = value.is_string() ? Json::parse(text).get<std::string>() : text;
  }
  return metadata;
}

}  // namespace

bool is_onnx(const std::filesystem::path& file) { return extension_of(file) == ".onnx"; }

void check_model_file(const std::filesystem::path& file) {
  if (is_onnx(file)) {
    onnx_module();
    return io::check_output(file, "out", {.name = "ONNX model of qrace's", .opening = onnx_writer::kOpening});
  }
  io::check_output(file, "out", {kModelFormat});
  const auto extension = extension_of(file);
  if (extension.empty() || extension == ".h5" || extension == ".hdf5" || extension == ".hdf") return;
  throw InputError("--out is \"{}\", and qrace writes no {} files; end it in .onnx, or in .h5 for `qrace predict`",
                   file.string(), extension);
}

void write_onnx(const std::filesystem::path& file, const Model& model, const data::Source& source) {
  const auto spec = data::read_data_spec(model.data);
  onnx_writer::Request request{.model = model,
                               .spec = spec,
                               .cells = cell_inputs(source.inputs),
                               .origins = data::CellMap(source.inputs, spec).origins(),
                               .metadata = metadata_of(model)};
  request.scalars = {"scalars", texts_of(source.scalars), {data::width_of(source.scalars)}};
  io::write_whole(file, onnx_module().serialise(request));
}

}  // namespace qrace::models
