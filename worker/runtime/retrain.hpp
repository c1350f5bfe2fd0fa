#pragma once

#include "common/protocol/models.hpp"

namespace qrace::runtime {

/// Repeats one run of a race in this process, exactly as a worker trained it. Throws an InputError, before it trains,
/// if the data have changed or `out` is not free.
protocol::Retrained retrain(const protocol::RetrainRequest& request);

}  // namespace qrace::runtime
