#pragma once

// GPU kernels include this file, so it includes nothing.
namespace qrace::data {

/// What a training is scored by: a weighted mean over events and targets, under a root for the two RMSEs.
/// `logistic` has one target of 0 or 1; `cross_entropy` has one target, the number of a class.
enum class Loss { rmse, relative_rmse, mse, mae, relative_mae, pseudo_huber, logistic, cross_entropy };

}  // namespace qrace::data
