#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/study/study.hpp"

// Losses, settings and criteria as people read them.
namespace qrace {

inline constexpr int kLossDigits = 4;

/// A bound is rounded away from the truth, so that what is printed still holds.
enum class Rounding { nearest, up, down };
std::string format_loss(double loss, Rounding rounding = Rounding::nearest, int digits = kLossDigits);

/// The digits that show a loss's distance from the ideal: an AUC of 0.99954 needs more than a loss of 0.00046.
int digits_of(const study::Guarantee& guarantee, double loss);

/// A loss as the user's own number, which is its negative where a score is maximised. `rounding` is that of the loss.
std::string format_score(const study::Guarantee& guarantee, double loss, Rounding rounding = Rounding::nearest,
                         std::optional<int> digits = {});

/// "loss" or "score", and their plurals.
std::string_view value_name(const study::Guarantee& guarantee);
std::string_view values_name(const study::Guarantee& guarantee);
/// "below" for a loss, and "above" for a score.
std::string_view better_side(const study::Guarantee& guarantee);

/// "1%", "1% of the distance from 1", "1% or 0.002"
std::string describe_tolerance(const study::Guarantee& guarantee);

/// A text without its quotes, and a list as words.
std::string describe_value(const Json& value);

/// "test loss (relative_rmse)" where the study says which, and `value_name` otherwise.
std::string loss_name(const study::Study& study);

/// "batch_size 32, optimizer adamw" for a JSON object.
std::string describe_parameters(const Json& parameters);

/// "90% loss", "median loss", "mean loss": what the race compares.
std::string criterion_name(const study::Guarantee& guarantee);
/// The same, of the rivals: "95% loss".
std::string rival_criterion_name(study::Guarantee guarantee);

}  // namespace qrace
