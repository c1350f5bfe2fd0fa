#pragma once

#include "common/protocol/models.hpp"

namespace qrace::runtime {

/// Predicts for every event of the files, on all cores, and writes the predictions whole. Throws InputError.
protocol::Predicted apply_model(const protocol::PredictRequest& request);

}  // namespace qrace::runtime
