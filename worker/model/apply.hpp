#pragma once

#include "common/models.hpp"

namespace qrace {

/// Predicts for every event of a file, on all cores, and writes the predictions whole. Throws InputError.
Predicted apply_model(const PredictRequest& request);

}  // namespace qrace
