#pragma once

#include "worker/data/load.hpp"

namespace qrace::metrics {

/// What a log keeps of its data, as the body of its record "data": the sizes of the sets, the greatest event weight,
/// what the profiles are, and the baseline with its metric and profile.
Json summarise_data(const data::LoadedData& loaded, const data::DataSpec& spec);

}  // namespace qrace::metrics
