#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

namespace qrace {

/// The trainings that a procedure with no guarantee takes, whatever the losses.
struct Cost {
  study::Rule rule = study::Rule::halving;
  std::uint32_t instances = 0;  ///< Of every candidate: in the warm-up, or in all.
  std::uint64_t runs = 0;
};

/// What halving and exhaustive repeats, with their usual settings, cost on the candidates of this race. The race's
/// own rule is left out.
std::vector<Cost> other_costs(const Log& log);

/// "halving after a warm-up of 5"
std::string describe_procedure(const Cost& cost);

/// "635 trainings. Methods that prove nothing would take 22 for halving after a warm-up of 5 and …"
std::string cost_sentence(const Log& log);

}  // namespace qrace
