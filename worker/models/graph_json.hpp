#pragma once

#include "common/base/settings.hpp"
#include "worker/nn/graph.hpp"

// A network's graph as a model file stores it. docs/models.md describes the fields.
namespace qrace::models {

Json graph_to_json(const nn::Architecture& architecture);

/// Builds the graph anew for `layout`, and throws an Error unless that gives the stored shapes and places.
nn::Architecture graph_from_json(const Json& stored, const data::DataLayout& layout);

}  // namespace qrace::models
