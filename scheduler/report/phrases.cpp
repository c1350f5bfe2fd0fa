#include "scheduler/report/phrases.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "common/base/text.hpp"

namespace qrace {

std::string format_loss(double loss, Rounding rounding, int digits) {
  auto nearest = fmt::format("{:.{}g}", loss, digits);
  if (!std::isfinite(loss) || rounding == Rounding::nearest) return nearest;
  const double shown = std::strtod(nearest.c_str(), nullptr);
  if (rounding == Rounding::up ? shown >= loss : shown <= loss) return nearest;
  const double unit = std::pow(10.0, std::floor(std::log10(std::abs(loss))) - (digits - 1));
  return fmt::format("{:.{}g}", shown + (rounding == Rounding::up ? unit : -unit), digits);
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
  return data.contains("loss") ? fmt::format("test loss ({})", describe_value(data.at("loss"))) : "loss";
}

std::string describe_parameters(const Json& parameters) {
  std::vector<std::string> phrases;
  for (const auto& [key, value] : parameters.items()) {
    // A network is known by its layers.
    phrases.insert(key == "layers" ? phrases.begin() : phrases.end(),
                   key == "layers" ? describe_value(value) : fmt::format("{} {}", key, describe_value(value)));
  }
  return fmt::format("{}", fmt::join(phrases, ", "));
}

std::string criterion_name(const study::Guarantee& guarantee) {
  switch (guarantee.criterion) {
    case study::Criterion::median:
    case study::Criterion::quantile:
      return guarantee.quantile == 0.5 ? "median loss" : percent(guarantee.quantile) + " loss";
    case study::Criterion::mean:
      return "mean loss";
    case study::Criterion::min:
      return "least loss";
    case study::Criterion::max:
      break;
  }
  return "greatest loss";
}

std::string rival_criterion_name(study::Guarantee guarantee) {
  guarantee.quantile = guarantee.rival_quantile;
  return criterion_name(guarantee);
}

}  // namespace qrace
