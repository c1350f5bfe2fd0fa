#pragma once

#include <cstdint>
#include <span>

#include "common/protocol/trainer.hpp"
#include "worker/data/dataset.hpp"

// From a model's predictions to its run's outcome, for every family that qrace scores.
namespace qrace::metrics {

/// The events that a run must predict, once it has trained.
std::span<const std::uint32_t> scored_events(const data::Dataset& data, const protocol::Scoring& scoring);

/// `predictions` are [event][output] for the `scored_events`, in the file's units; those of a classifier are logits.
/// The outcome's loss is the raced metric. It has diverged if a prediction or that metric is not finite. The caller
/// adds the curve, the note and the engine.
protocol::Outcome score(const data::Dataset& data, const protocol::Scoring& scoring,
                        std::span<const double> predictions);

}  // namespace qrace::metrics
