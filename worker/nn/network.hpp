#pragma once

#include <cmath>
#include <vector>

#include "common/base/random.hpp"
#include "worker/nn/architecture.hpp"
#include "worker/nn/scaling.hpp"

namespace qrace::nn {

/// All there is to a network, trained or not. It belongs to no engine.
struct Network {
  Architecture architecture;
  Scaling scaling;
  std::vector<float> weights;  ///< Layer after layer, as Layer describes, and then the running statistics.

  /// From the value of the numbered output, in the file's units.
  double prediction(std::size_t output, double value) const {
    const double in_units = scaling.outputs.empty() ? value : scaling.outputs[output].in_file(value);
    return architecture.log_targets ? std::exp(in_units) : in_units;
  }
};

/// He initialisation: uniform weights with a variance of 2 / fan-in, and biases of zero. The output layer starts at
/// zero, since the quickest way to silence a random first prediction is to kill the units below it. The gains of a
/// normalisation, and its running variances, start at one.
std::vector<float> initial_weights(const Architecture& architecture, Seed seed);

}  // namespace qrace::nn
