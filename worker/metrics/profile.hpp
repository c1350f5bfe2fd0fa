#pragma once

#include <vector>

#include "worker/metrics/measure.hpp"

// A model's profile is what a physicist would plot of it, in a few numbers.
namespace qrace::metrics {

/// Of a regression: the first target's mean residual in each of the target's bins, and then its sigma_eff in each.
/// Of a classifier: the background's efficiency at several of the signal's. NaN stands where the events are lacking.
std::vector<float> make_profile(const Predicted& test);

/// What the numbers of these data's profiles are: {"kind": "response" or "roc", "relative": …, "x": […]}.
Json describe_profiles(const data::Dataset& data);

}  // namespace qrace::metrics
