#pragma once

#include "common/workshop.hpp"

namespace qrace {

/// The worker layer, as the commands see it.
Workshop make_workshop();

}  // namespace qrace
