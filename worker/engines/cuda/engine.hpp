#pragma once

#include "worker/engines/cuda/card.hpp"
#include "worker/engines/engine.hpp"

// The fused engine: one thread block runs a whole training. Its results depend on the kind of card alone.
namespace qrace::cuda {

/// Copies `data`, which must outlive the engines, to the card. So many `trainers` share the rest of its memory.
engines::EngineMaker open_device(const Card& card, const data::Dataset& data, int trainers);

}  // namespace qrace::cuda
