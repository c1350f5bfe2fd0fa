#pragma once

#include "common/node.hpp"
#include "worker/loop/serve.hpp"

namespace qrace {

/// Loads the study's data into the node's memory, and makes trainers for its families.
Equipment equip(const Setup& setup, Node& node);

}  // namespace qrace
