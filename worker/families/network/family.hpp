#pragma once

#include "worker/families/family.hpp"

namespace qrace::network {

/// Convolutional and dense networks, written in the `layers` language.
extern const families::Family network_family;

}  // namespace qrace::network
