#pragma once

#include <string>

#include "common/study/study.hpp"

// Losses, settings and criteria as people read them.
namespace qrace {

inline constexpr int kLossDigits = 4;

/// A bound is rounded away from the truth, so that what is printed still holds.
enum class Rounding { nearest, up, down };
std::string format_loss(double loss, Rounding rounding = Rounding::nearest, int digits = kLossDigits);

/// A text without its quotes, and a list as words.
std::string describe_value(const Json& value);

/// "test loss (relative_rmse)" where the study says which, and "loss" otherwise.
std::string loss_name(const study::Study& study);

/// "batch_size 32, optimizer adamw" for a JSON object.
std::string describe_parameters(const Json& parameters);

/// "90% loss", "median loss", "mean loss": what the race compares.
std::string criterion_name(const study::Guarantee& guarantee);
/// The same, of the rivals: "95% loss".
std::string rival_criterion_name(study::Guarantee guarantee);

}  // namespace qrace
