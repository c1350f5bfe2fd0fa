#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "worker/data/cells.hpp"
#include "worker/models/model_file.hpp"

// What the program sees of the module that holds ONNX's library.
namespace qrace::onnx_writer {

/// An input of the graph: floats, with a first axis of any length for the events.
struct Input {
  std::string name;
  std::string description;
  std::vector<std::size_t> dimensions;
};

struct Request {
  const models::Model& model;
  const data::DataSpec& spec;
  std::vector<Input> cells;
  Input scalars;  ///< Unused if the model has none.
  std::vector<data::CellMap::Origin> origins;
  std::map<std::string, std::string> metadata;
};

struct Module {
  /// The bytes of a model that ONNX's checker has passed. Throws Error.
  std::string (*serialise)(const Request& request);
};

inline constexpr const char* kModuleSymbol = "qrace_onnx_module";

/// How those bytes begin: IR version 8, and the producer's name.
inline constexpr std::string_view kOpening = "\x08\x08\x12\x05qrace";

}  // namespace qrace::onnx_writer
