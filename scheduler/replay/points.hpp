#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/base/settings.hpp"

namespace qrace {

/// The parameters that a table's names spell, as one JSON object each. "lr=0.01" sets a key, and any other word is a
/// flag. Names that are all one word of one length, such as "01202", have one axis for each sign.
std::vector<Json> points_of(std::span<const std::string> names);

}  // namespace qrace
