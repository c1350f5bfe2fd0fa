#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "scheduler/log/failures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace {
namespace {

constexpr int kMostDigits = 9;

/// Whether some candidate has another value for `key`. Their texts are canonical, and too many to parse.
bool differs(const study::Study& study, const std::string& key, const Json& value) {
  const auto opening = Json(key).dump() + ':';
  const auto text = value.dump();
  return std::ranges::any_of(study.candidates, [&](const study::Candidate& other) {
    const auto place = other.parameters.find(opening);
    if (place == std::string::npos) return false;
    const auto rest = std::string_view(other.parameters).substr(place + opening.size());
    return !rest.starts_with(text) || rest.find_first_of(",}", text.size()) != text.size();
  });
}

/// A candidate's name, and in brackets only what the study varies, within a block or between blocks.
std::string identify(const study::Study& study, const study::Candidate& candidate) {
  const auto parameters = Json::parse(candidate.parameters);
  auto varied = Json::parse(candidate.axes);
  for (const auto& [key, value] : parameters.items()) {
    if (varied.contains(key) || differs(study, key, value)) varied[key] = value;
  }
  if (varied.contains("family") && parameters.contains("layers")) varied["layers"] = parameters["layers"];
  return fmt::format("{} ({})", candidate.name, describe_parameters(varied.empty() ? parameters : varied));
}

/// Enough digits that the bound and the floor, rounded apart, are still seen to be within the tolerance.
int digits_for(const Log& log) {
  const auto& summary = log.standing.summary;
  const auto& guarantee = log.study.config.guarantee;
  const int least = digits_of(guarantee, summary.loss_bound);
  if (summary.status != Status::certified) return least;
  for (int digits = least; digits <= kMostDigits; ++digits) {
    const auto shown = [&](double loss, Rounding rounding) {
      return std::strtod(format_loss(loss, rounding, digits).c_str(), nullptr);
    };
    const double floor = shown(summary.floor, Rounding::down);
    if (shown(summary.loss_bound, Rounding::up) <= study::tolerated(guarantee, floor)) return digits;
  }
  return least;
}

bool by_mean(const study::Guarantee& guarantee) { return guarantee.criterion == study::Criterion::mean; }

/// Of whom a floor says that they are not better.
std::string nobody(const study::Guarantee& guarantee) {
  return guarantee.top_share > 0 ? fmt::format("less than {} of the space", percent(guarantee.top_share))
                                 : "no candidate";
}

/// Of whom it says that they are worse.
std::string everybody(const study::Guarantee& guarantee) {
  return guarantee.top_share > 0 ? fmt::format("over {} of the space", percent(1 - guarantee.top_share))
                                 : "every candidate";
}

/// That no candidate's rival criterion is better than `loss`.
std::string nobody_beats(const study::Guarantee& guarantee, const std::string& loss) {
  if (by_mean(guarantee)) return fmt::format("{} has a mean below {}", nobody(guarantee), loss);
  return fmt::format("{} gets {} of its trainings {} {}", nobody(guarantee), percent(guarantee.rival_quantile),
                     better_side(guarantee), loss);
}

std::string at_confidence(const Log& log) {
  return fmt::format("{} confidence", percent(study::confidence_of(log.study)));
}

}  // namespace

std::string format_bound(const Log& log) {
  return format_score(log.study.config.guarantee, log.standing.summary.loss_bound, Rounding::up, digits_for(log));
}

namespace wording {

MaybeStatement why_none_qualifies(const Facts& facts) {
  if (facts.summary.status != Status::none_qualifies) return {};
  const auto& guarantee = facts.guarantee;
  const auto target = guarantee.target_loss;
  const auto text = by_mean(guarantee) ? fmt::format("{} has a mean above {}", everybody(guarantee), target.value_or(0))
                    : target ? fmt::format("{} reaches the target_loss of {} in {} of its trainings", nobody(guarantee),
                                           study::oriented(guarantee, *target), percent(guarantee.rival_quantile))
                             : fmt::format("{} fails more than {} of its trainings", everybody(guarantee),
                                           percent(1 - guarantee.rival_quantile));
  return Statement{"because", text, fmt::format("None qualified: at {}, {}.", at_confidence(facts.log), text)};
}

MaybeStatement front_candidate(const Facts& facts) {
  if (!facts.front) return {};
  const auto& candidate = facts.log.study.candidates[*facts.front];
  const auto title = front_title(facts.log);
  return Statement{std::string(title),
                   fmt::format("{}: {}", candidate.name, describe_parameters(Json::parse(candidate.parameters))),
                   fmt::format("The {} was {}.", title, identify(facts.log.study, candidate))};
}

MaybeStatement observed(const Facts& facts) {
  if (!facts.front || has_bound(facts.log)) return {};
  const auto& standing = facts.log.standing.candidates[*facts.front];
  const auto seen = fmt::format("a {} of {} in {}", criterion_name(facts.guarantee),
                                format_score(facts.guarantee, standing.score), counted(standing.runs, "training"));
  return Statement{"observed", seen + ", which promises nothing about the next",
                   fmt::format("It had {}, with no statistical guarantee.", seen)};
}

MaybeStatement robust(const Facts& facts) {
  if (!has_bound(facts.log)) return {};
  const auto& guarantee = facts.guarantee;
  const auto name = loss_name(facts.log.study);
  const auto bound = format_bound(facts.log);
  const auto text =
      by_mean(guarantee)
          ? fmt::format("its mean {}, with each capped at {}, is {} or less", name, *guarantee.loss_cap, bound)
          : fmt::format("at least {} of its trainings reach a {} of {} or {}", percent(guarantee.quantile), name, bound,
                        study::maximizes(guarantee) ? "more" : "less");
  const auto cited = fmt::format("At {}, {}.", at_confidence(facts.log), text);
  if (facts.summary.status == Status::certified) return Statement{"robust", text, cited};
  return Statement{"so far", fmt::format("at {}, {}", at_confidence(facts.log), text), cited};
}

MaybeStatement competitive(const Facts& facts) {
  if (!has_bound(facts.log)) return {};
  const auto& guarantee = facts.guarantee;
  const double floor = facts.summary.floor;
  const bool certified = facts.summary.status == Status::certified;
  const auto claim = [&](const char* label, std::string text) {
    if (!crashed_candidates(facts.log).empty()) text.insert(0, "apart from any that crashed, ");
    return Statement{label, text, fmt::format("At the same confidence, {}.", text)};
  };
  if (floor == kInfinity) return claim("competitive", everybody(guarantee) + " fails too often to compare it with");
  if (certified && !guarantee.tight_bound) {
    return claim("competitive", fmt::format("its {} is worse than the best {} of any candidate{} by at most {}",
                                            criterion_name(guarantee), rival_criterion_name(guarantee),
                                            guarantee.top_share > 0 ? fmt::format(" outside the top {} of the space",
                                                                                  percent(guarantee.top_share))
                                                                    : "",
                                            describe_tolerance(guarantee)));
  }
  if (floor == -kInfinity) return Statement{"open", "some candidate may still be much better"};
  const auto text = nobody_beats(guarantee, format_score(guarantee, floor, Rounding::down, digits_for(facts.log)));
  if (certified) {
    return claim("competitive",
                 fmt::format("{}, which beats the winner's bound by at most {}", text, describe_tolerance(guarantee)));
  }
  auto statement = claim("so far", text);
  statement.text +=
      fmt::format("; the race ends when the two numbers differ by at most {}", describe_tolerance(guarantee));
  return statement;
}

MaybeStatement not_proven(const Facts& facts) {
  const auto& guarantee = facts.guarantee;
  if (facts.summary.status != Status::certified || facts.log.study.candidates.size() < 2) return {};
  if (!study::by_quantile(guarantee) || guarantee.rival_quantile == guarantee.quantile) return {};
  const auto reason =
      fmt::format("was judged by its {} and its rivals by their {}, so one of them may have a better {}",
                  criterion_name(guarantee), rival_criterion_name(guarantee), criterion_name(guarantee));
  return Statement{"not proven",
                   fmt::format("that the winner is the best. It {}; `qrace compare` tests a pair", reason),
                   fmt::format("The winner {}.", reason)};
}

}  // namespace wording
}  // namespace qrace
