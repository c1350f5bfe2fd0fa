#pragma once

#include <filesystem>

#include "worker/data/source.hpp"
#include "worker/models/model_file.hpp"

namespace qrace::models {

/// Whether the name of a model's file asks for ONNX.
bool is_onnx(const std::filesystem::path& file);

/// Throws an InputError if this build writes no format of that extension, or if `file` cannot be written or holds
/// anything but an earlier model.
void check_model_file(const std::filesystem::path& file);

/// Writes the model whole. Its inputs have the shapes that they have in `source`. Throws Error.
void write_onnx(const std::filesystem::path& file, const Model& model, const data::Source& source);

}  // namespace qrace::models
