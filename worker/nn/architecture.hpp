#pragma once

#include <string_view>

#include "worker/nn/graph.hpp"

namespace qrace {
class Settings;
}

// From the `layers` language to a graph.
namespace qrace::nn {

/// What follows the written layers: a linear layer with the data's outputs, or nothing, which leaves the features.
enum class Head { outputs, features };

/// Fits `layers` to the data. Throws a SettingError for the key "layers".
Architecture make_architecture(std::string_view layers, Activation activation, const data::DataLayout& data,
                               Head head = Head::outputs);

/// Reads the keys `layers` and `activation`, and records their canonical form.
Architecture read_architecture(Settings& settings, const data::DataLayout& data, Head head = Head::outputs,
                               const char* default_layers = nullptr, Activation default_activation = Activation::relu);

}  // namespace qrace::nn
