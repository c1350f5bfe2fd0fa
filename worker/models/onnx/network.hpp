#pragma once

#include "worker/models/onnx/builder.hpp"
#include "worker/nn/network.hpp"

namespace qrace::onnx_writer {

Value scale_cells(Builder& graph, const Value& cells, nn::CellScaling scaling, double log_offset);

/// Adds one network, and returns its predictions as [event][output]. `cells` are [event][channel][height][width], and
/// `extras` are [event][column]; it needs those only if it appends some.
Value add_network(Builder& graph, const nn::Network& network, const Value& cells, const Value& extras);

}  // namespace qrace::onnx_writer
