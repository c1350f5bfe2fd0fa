#pragma once

#include <memory>

#include "worker/network/engine.hpp"
#include "worker/torch/residence.hpp"

namespace qrace::stacked {

std::unique_ptr<Engine> make_engine(std::shared_ptr<const Residence> residence);

}  // namespace qrace::stacked
