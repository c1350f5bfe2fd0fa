#include "scheduler/compare/report.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace::compare {
namespace {

std::uint64_t failures_of(const Side& side) { return std::ranges::count(side.losses, kInfinity) - side.doubtful; }

std::string headline(const Comparison& comparison, const Subject& subject) {
  const auto favourite = comparison.favourite().value_or(0);
  const auto& one = subject.contenders[favourite].name;
  const auto& other = subject.contenders[1 - favourite].name;
  const auto effort = fmt::format("after {} of each", counted(comparison.steps(), "training"));
  const auto proven = fmt::format("at {} confidence, {}", percent(comparison.guarantee().confidence), effort);
  switch (comparison.result()) {
    case Result::better:
      return fmt::format("{} is better than {}, {}", one, other, proven);
    case Result::tie:
      return fmt::format("{} and {} are tied, {}", one, other, proven);
    case Result::no_worse:
      return fmt::format("{} is at least tied with {}, {}", one, other, proven);
    case Result::unreliable:
      return fmt::format("{} and {} both fail too often to compare, {}", one, other, proven);
    case Result::undecided:
      break;
  }
  return fmt::format("Undecided between {} and {}, {}", one, other, effort);
}

/// Exactly what the result proves.
std::string meaning(const Comparison& comparison) {
  const auto& guarantee = comparison.guarantee();
  const auto own = criterion_name(guarantee);
  const auto margin =
      fmt::format("the other's {} by at most {}", rival_criterion_name(guarantee), describe_tolerance(guarantee));
  switch (comparison.result()) {
    case Result::better:
      return fmt::format("its {} is {} the other's", own, better_side(guarantee));
    case Result::tie:
      return fmt::format("each one's {} is worse than {}. A smaller difference is not ruled out", own, margin);
    case Result::no_worse:
      return fmt::format("its {} is worse than {}. It may be better, but that is not proven", own, margin);
    case Result::unreliable:
      return fmt::format("each fails more than {} of its trainings", percent(1 - guarantee.rival_quantile));
    case Result::undecided:
      break;
  }
  return fmt::format("only the ranges below are proven, at {} confidence", percent(guarantee.confidence));
}

std::string describe_range(const study::Guarantee& guarantee, const Limits& limits) {
  if (limits.floor == kInfinity) return "that of a failed training";
  const auto best = format_score(guarantee, limits.floor, Rounding::down);
  const auto worst = format_score(guarantee, limits.ceiling, Rounding::up);
  if (limits.ceiling == kInfinity) return std::isfinite(limits.floor) ? best + " at best" : "not known";
  if (limits.floor == -kInfinity) return worst + " at worst";
  return study::maximizes(guarantee) ? fmt::format("between {} and {}", worst, best)
                                     : fmt::format("between {} and {}", best, worst);
}

std::vector<std::string> cautions(const Comparison& comparison, const Subject& subject) {
  std::vector<std::string> found;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto& side = comparison.sides()[i];
    const auto& name = subject.contenders[i].name;
    if (side.doubtful > 0) {
      found.push_back(fmt::format(
          "{} of {} failed, and passed when repeated. Its range holds whether it or the machine was at fault, and is "
          "wider for that",
          counted(side.doubtful, "training"), name));
    }
    const auto& losses = side.losses;
    if (losses.size() > 1 && losses[0] < kInfinity && std::ranges::count(losses, losses[0]) == std::ssize(losses)) {
      found.push_back(fmt::format("all trainings of {} had the very same {}, as if it ignored its seed", name,
                                  value_name(comparison.guarantee())));
    }
  }
  return found;
}

/// The parameters in which one contender differs from the other, in brackets.
std::string distinction(const Contender& one, const Contender& other) {
  if (one.parameters.is_null()) return {};
  auto own = one.parameters;
  for (const auto& [key, value] : other.parameters.items()) {
    if (own.value(key, Json()) == value) own.erase(key);
  }
  return own.empty() ? "" : fmt::format(" ({})", describe_parameters(own));
}

}  // namespace

std::string comparison_text(const Comparison& comparison, const Subject& subject) {
  const auto& guarantee = comparison.guarantee();
  auto text = headline(comparison, subject) + "\n" + labelled("that is", meaning(comparison));
  for (std::size_t i = 0; i < 2; ++i) {
    const auto& side = comparison.sides()[i];
    auto line = fmt::format("{}{}: its {} is {}", subject.contenders[i].name,
                            distinction(subject.contenders[i], subject.contenders[1 - i]), criterion_name(guarantee),
                            describe_range(guarantee, side.limits));
    if (const auto failures = failures_of(side)) line += fmt::format("; {} failed", counted(failures, "training"));
    text += labelled(i == 0 ? "A" : "B", line);
  }
  text += labelled("scope", subject.scope);
  for (const auto& caution : cautions(comparison, subject)) text += labelled("caution", caution);
  return text;
}

Json comparison_json(const Comparison& comparison, const Subject& subject) {
  const auto& guarantee = comparison.guarantee();
  auto candidates = Json::array();
  for (std::size_t i = 0; i < 2; ++i) {
    const auto& side = comparison.sides()[i];
    const double best = study::oriented(guarantee, side.limits.floor);
    const double worst = study::oriented(guarantee, side.limits.ceiling);
    candidates.push_back({{"name", subject.contenders[i].name},
                          {"parameters", subject.contenders[i].parameters},
                          {"runs", side.losses.size()},
                          {"failed", failures_of(side)},
                          {"passed_on_repeat", side.doubtful},
                          {"score", study::oriented(guarantee, score(guarantee, side.losses))},
                          {"low", study::maximizes(guarantee) ? worst : best},
                          {"high", study::maximizes(guarantee) ? best : worst}});
  }
  const auto favourite = comparison.favourite();
  return {{"verdict", name_of(comparison.result())},
          {"favourite", favourite ? Json(subject.contenders[*favourite].name) : Json()},
          {"headline", headline(comparison, subject)},
          {"meaning", meaning(comparison)},
          {"scope", subject.scope},
          {"runs", 2 * comparison.steps()},
          {"candidates", candidates},
          {"cautions", cautions(comparison, subject)}};
}

}  // namespace qrace::compare
