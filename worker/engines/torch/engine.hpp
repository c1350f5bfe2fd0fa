#pragma once

#include <memory>

#include "worker/engines/host_loop/cohort.hpp"
#include "worker/engines/torch/device_dataset.hpp"

namespace qrace::libtorch {

std::unique_ptr<host_loop::CohortEngine> make_engine(std::shared_ptr<const DeviceDataset> dataset);

}  // namespace qrace::libtorch
