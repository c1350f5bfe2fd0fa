#pragma once

#include "worker/family.hpp"

namespace qrace {

/// Convolutional and dense networks, written in the `layers` language.
extern const Family network_family;

}  // namespace qrace
