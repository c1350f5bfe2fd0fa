#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/settings.hpp"
#include "worker/models/sum.hpp"

namespace qrace::models {

inline constexpr std::string_view kModelFormat = "qrace model";

/// A trained model with all that is needed to read its inputs. docs/models.md describes its file.
struct Model {
  Json data;    ///< The study's resolved [data] table.
  Json origin;  ///< Which run it is, and how it scored. Only people read this.
  data::Shape shape;
  int scalars = 0;
  std::vector<std::string> outputs;  ///< The name of each.
  NetworkSum networks;

  /// Enough of one to predict with.
  data::DataLayout layout() const {
    return {.shape = shape, .scalars = scalars, .outputs = static_cast<int>(outputs.size())};
  }
};

/// Throws MachineError.
void write_model(const std::filesystem::path& file, const Model& model);

/// Throws an InputError if the file is no model, or is damaged, or has a newer format.
Model read_model(const std::filesystem::path& file);

}  // namespace qrace::models
