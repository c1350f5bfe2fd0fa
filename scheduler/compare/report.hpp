#pragma once

#include <array>
#include <string>

#include "common/base/settings.hpp"
#include "scheduler/compare/comparison.hpp"

namespace qrace::compare {

struct Contender {
  std::string name;
  Json parameters;  ///< Null for a table's.
};

/// Who was compared, and on what.
struct Subject {
  std::array<Contender, 2> contenders;
  std::string scope;  ///< Where the losses came from, as a statement.
};

std::string comparison_text(const Comparison& comparison, const Subject& subject);
Json comparison_json(const Comparison& comparison, const Subject& subject);

}  // namespace qrace::compare
