#pragma once

#include <cstddef>

// Exact statements on independent trials that each succeed with one chance.
namespace qrace {

/// The most successes that can be counted on: the greatest j with Pr[fewer than j succeed] ≤ risk.
std::size_t sure_successes(std::size_t trials, double chance, double risk);

/// Clopper and Pearson's upper limit on the chance, which is too low with a probability of at most `risk`.
double chance_limit(std::size_t trials, std::size_t successes, double risk);

}  // namespace qrace
