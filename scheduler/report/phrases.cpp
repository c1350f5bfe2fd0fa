#include "scheduler/report/phrases.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "common/study/metric.hpp"

namespace qrace {

std::string format_loss(double loss, Rounding rounding, int digits) {
  auto nearest = fmt::format("{:.{}g}", loss, digits);
  if (!std::isfinite(loss) || rounding == Rounding::nearest) return nearest;
  const double shown = std::strtod(nearest.c_str(), nullptr);
  if (rounding == Rounding::up ? shown >= loss : shown <= loss) return nearest;
  const double unit = std::pow(10.0, std::floor(std::log10(std::abs(loss))) - (digits - 1));
  return fmt::format("{:.{}g}", shown + (rounding == Rounding::up ? unit : -unit), digits);
}

int digits_of(const study::Guarantee& guarantee, double loss) {
  constexpr double kMostExtra = 6;
  const double ratio = std::abs(loss / (loss - guarantee.ideal));
  return kLossDigits + (ratio > 1 ? static_cast<int>(std::min(std::log10(ratio), kMostExtra)) : 0);
}

std::string format_score(const study::Guarantee& guarantee, double loss, Rounding rounding, std::optional<int> digits) {
  if (study::maximizes(guarantee) && rounding != Rounding::nearest) {
    rounding = rounding == Rounding::up ? Rounding::down : Rounding::up;
  }
  return format_loss(study::oriented(guarantee, loss), rounding, digits.value_or(digits_of(guarantee, loss)));
}

std::string_view value_name(const study::Guarantee& guarantee) {
  return study::maximizes(guarantee) ? "score" : "loss";
}

std::string_view values_name(const study::Guarantee& guarantee) {
  return study::maximizes(guarantee) ? "scores" : "losses";
}

std::string_view better_side(const study::Guarantee& guarantee) {
  return study::maximizes(guarantee) ? "above" : "below";
}

std::string describe_tolerance(const study::Guarantee& guarantee) {
  if (guarantee.tolerance == 0) return fmt::format("{}", guarantee.absolute_tolerance);
  auto text = percent(guarantee.tolerance);
  if (guarantee.ideal != 0)
    text += fmt::format(" of the distance from {}", study::oriented(guarantee, guarantee.ideal));
  return guarantee.absolute_tolerance == 0 ? text : fmt::format("{} or {}", text, guarantee.absolute_tolerance);
}

std::string describe_value(const Json& value) {
  if (value.is_string()) return value;
  if (!value.is_array()) return value.dump();
  std::vector<std::string> words;
  for (const auto& item : value) words.push_back(describe_value(item));
  return fmt::format("{}", fmt::join(words, " "));
}

std::string loss_name(const study::Study& study) {
  const auto& data = study.settings.at("data");
  if (!data.contains("loss")) return std::string(value_name(study.config.guarantee));
  if (data.contains("metric")) return "test " + study::describe_metric(study::raced_metric(data));
  return fmt::format("test loss ({})", describe_value(data.at("loss")));
}

std::string describe_parameters(const Json& parameters) {
  std::vector<std::string> phrases;
  // The keys by which the Python package serves a function say nothing of the candidate.
  const bool is_function =
      parameters.contains("command") && parameters["command"] == Json::array({"sh", "serve.sh", "function.json"});
  if (is_function) phrases.emplace_back("Python function");
  for (const auto& [key, value] : parameters.items()) {
    if (is_function && (key == "command" || key == "family" || key == "persistent" || key == "predicts")) continue;
    // A network is known by its layers.
    phrases.insert(key == "layers" ? phrases.begin() : phrases.end(),
                   key == "layers" ? describe_value(value) : fmt::format("{} {}", key, describe_value(value)));
  }
  return fmt::format("{}", fmt::join(phrases, ", "));
}

std::string criterion_name(const study::Guarantee& guarantee) {
  const auto of = [&](std::string_view kind) { return fmt::format("{} {}", kind, value_name(guarantee)); };
  if (study::by_quantile(guarantee)) return of(guarantee.quantile == 0.5 ? "median" : percent(guarantee.quantile));
  if (guarantee.criterion == study::Criterion::mean) return of("mean");
  return of((guarantee.criterion == study::Criterion::min) != study::maximizes(guarantee) ? "least" : "greatest");
}

std::string rival_criterion_name(study::Guarantee guarantee) {
  guarantee.quantile = guarantee.rival_quantile;
  return criterion_name(guarantee);
}

}  // namespace qrace
