#pragma once

#include "common/models.hpp"

namespace qrace {

/// Repeats one run of a race in this process, exactly as a worker trained it. Throws an InputError, before it trains,
/// if the data have changed or `out` is not free.
Retrained retrain(const RetrainRequest& request);

}  // namespace qrace
