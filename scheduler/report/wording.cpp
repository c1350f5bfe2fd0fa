#include "scheduler/report/wording.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/text.hpp"
#include "scheduler/report/box.hpp"

namespace qrace {
namespace {

constexpr int kMostDigits = 7;

std::string describe_candidate(const Candidate& candidate) {
  return fmt::format("{}: {}", candidate.name, describe_parameters(Json::parse(candidate.parameters)));
}

/// A candidate's name, and in brackets only what the study varies.
std::string identify(const Candidate& candidate) {
  const auto parameters = Json::parse(candidate.parameters);
  auto varied = Json::parse(candidate.axes);
  for (const auto& [key, value] : varied.items()) value = parameters.value(key, value);
  return fmt::format("{} ({})", candidate.name, describe_parameters(varied.empty() ? parameters : varied));
}

std::string effort_of(const Log& log) {
  return fmt::format("{} of {}", counted(log.standing.summary.runs, "training"),
                     counted(log.study.candidates.size(), "candidate"));
}

std::string headline(const Log& log) {
  const auto& summary = log.standing.summary;
  const auto effort = effort_of(log);
  const auto confidence = percent(log.study.contest.guarantee.confidence);
  const auto so_far = certifies(log.study.contest) && std::isfinite(summary.loss_bound)
                          ? fmt::format(". So far, at {} confidence", confidence)
                          : "";
  switch (summary.status) {
    case Status::certified:
      return fmt::format("Certified at {} confidence, after {}", confidence, effort);
    case Status::none_qualifies:
      return fmt::format("No candidate qualifies, at {} confidence, after {}", confidence, effort);
    case Status::uncertified:
      return fmt::format("Finished without a certificate, after {}", effort);
    case Status::budget:
      return fmt::format("The run budget is spent, after {}{}", effort, so_far);
    case Status::interrupted:
      return fmt::format("Interrupted after {}{}", effort, so_far);
    case Status::running:
      break;
  }
  return fmt::format("Running, after {}{}", effort, so_far);
}

/// Enough digits that the bound and the floor, rounded apart, are still seen to be within the tolerance.
int digits_for(const Log& log) {
  const auto& summary = log.standing.summary;
  if (summary.status != Status::certified) return kLossDigits;
  for (int digits = kLossDigits; digits <= kMostDigits; ++digits) {
    const auto shown = [&](double loss, Rounding rounding) {
      return std::strtod(format_loss(loss, rounding, digits).c_str(), nullptr);
    };
    const double floor = shown(summary.floor, Rounding::down);
    if (shown(summary.loss_bound, Rounding::up) <= tolerated(log.study.contest.guarantee, floor)) return digits;
  }
  return kLossDigits;
}

std::string robustness(const Log& log) {
  const auto& guarantee = log.study.contest.guarantee;
  const auto bound = format_bound(log);
  if (guarantee.criterion == Criterion::mean) {
    return fmt::format("its mean {}, with each capped at {}, is {} or less", loss_name(log.study), *guarantee.loss_cap,
                       bound);
  }
  return fmt::format("at least {} of its trainings reach a {} of {} or less", percent(guarantee.quantile),
                     loss_name(log.study), bound);
}

/// That no candidate's rival criterion is below `loss`.
std::string nobody_below(const Guarantee& guarantee, const std::string& loss) {
  if (guarantee.criterion == Criterion::mean) return fmt::format("no candidate has a mean below {}", loss);
  return fmt::format("no candidate gets {} of its trainings below {}", percent(guarantee.rival_quantile), loss);
}

std::string allowance(const Guarantee& guarantee) {
  if (guarantee.absolute_tolerance == 0) return percent(guarantee.tolerance);
  if (guarantee.tolerance == 0) return fmt::format("{}", guarantee.absolute_tolerance);
  return fmt::format("{} or {}", percent(guarantee.tolerance), guarantee.absolute_tolerance);
}

std::string competitiveness(const Log& log) {
  const auto& guarantee = log.study.contest.guarantee;
  const auto& summary = log.standing.summary;
  const bool certified = summary.status == Status::certified;
  if (certified && !guarantee.tight_bound) {
    return fmt::format("its {} is at most {} above the best {} of any candidate", criterion_name(guarantee),
                       allowance(guarantee), rival_criterion_name(guarantee));
  }
  if (summary.floor == -kInfinity) return "not known yet: some candidate may be much better";
  if (summary.floor == kInfinity) return "every candidate fails too often to compare it with";
  auto floor = nobody_below(guarantee, format_loss(summary.floor, Rounding::down, digits_for(log)));
  if (!certified) return floor;
  return fmt::format("{}, so none is really better (within {})", floor, allowance(guarantee));
}

std::string why_none_qualifies(const Guarantee& guarantee) {
  const auto target = guarantee.target_loss;
  if (guarantee.criterion == Criterion::mean) return fmt::format("every mean is above {}", target.value_or(0));
  if (target) {
    return fmt::format("no candidate reaches the target_loss of {} in {} of its trainings", *target,
                       percent(guarantee.rival_quantile));
  }
  return fmt::format("every candidate fails more than {} of its trainings", percent(1 - guarantee.rival_quantile));
}

/// Rivals are judged at `rival_quantile`. If even the winner's loss there is a failed run's, all of theirs may be.
std::optional<std::string> weak_comparison(const Log& log) {
  const auto& guarantee = log.study.contest.guarantee;
  const auto& summary = log.standing.summary;
  if (guarantee.criterion == Criterion::mean) return {};
  const double limit = far_above(summary.loss_bound);
  const double runs = log.standing.candidates[*summary.winner].runs;
  const double failures = std::ranges::count_if(log.runs, [&](const LoggedRun& run) {
    return run.run.candidate == *summary.winner && is_counted(log, run) && run.loss > limit;
  });
  if (failures <= (1 - guarantee.rival_quantile) * runs) return {};
  return fmt::format(
      "{:.1f}% of the winner's own trainings failed or ended far above the bound. If every candidate does so more than "
      "{} of the time, \"competitive\" says little: lower rival_quantile towards quantile",
      100 * failures / runs, percent(1 - guarantee.rival_quantile));
}

}  // namespace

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

std::string loss_name(const Study& study) {
  const auto& data = study.settings.at("data");
  return data.contains("loss") ? fmt::format("test loss ({})", describe_value(data.at("loss"))) : "loss";
}

std::string format_bound(const Log& log) {
  return format_loss(log.standing.summary.loss_bound, Rounding::up, digits_for(log));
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

std::string criterion_name(const Guarantee& guarantee) {
  switch (guarantee.criterion) {
    case Criterion::median:
    case Criterion::quantile:
      return guarantee.quantile == 0.5 ? "median loss" : percent(guarantee.quantile) + " loss";
    case Criterion::mean:
      return "mean loss";
    case Criterion::min:
      return "least loss";
    case Criterion::max:
      break;
  }
  return "greatest loss";
}

std::string rival_criterion_name(Guarantee guarantee) {
  guarantee.quantile = guarantee.rival_quantile;
  return criterion_name(guarantee);
}

std::optional<std::uint32_t> front_runner(const Log& log) {
  const auto& summary = log.standing.summary;
  return summary.status == Status::none_qualifies ? std::nullopt : summary.winner;
}

std::string_view front_title(const Log& log) {
  return is_final(log.standing.summary.status) && front_runner(log) ? "winner" : "leader";
}

std::string sampling_caveat(const Log& log) {
  if (log.study.contest.rule == Rule::exhaustive) return "These are observed losses, and prove nothing.";
  return "The race chose how often to train each, so these observed losses rank roughly and prove nothing.";
}

std::string citation(const Log& log) {
  const auto& contest = log.study.contest;
  const auto& summary = log.standing.summary;
  const auto& versions = log.starts.back().versions;
  const auto race = fmt::format("{} {} race, after {}", is_final(summary.status) ? "a" : "an unfinished",
                                versions.substr(0, versions.find(" (")), effort_of(log));
  const auto confidence = percent(contest.guarantee.confidence);
  if (summary.status == Status::none_qualifies) {
    return fmt::format("In {}, none qualified: at {} confidence, {}.", race, confidence,
                       why_none_qualifies(contest.guarantee));
  }
  if (!summary.winner) return {};
  const auto front =
      fmt::format("In {}, the {} was {}", race, front_title(log), identify(log.study.candidates[*summary.winner]));
  if (!certifies(contest) || summary.loss_bound == kInfinity) {
    return fmt::format("{}, by its observed {} and with no statistical guarantee.", front,
                       criterion_name(contest.guarantee));
  }
  const auto claim = fmt::format("{}: at {} confidence, {}", front, confidence, robustness(log));
  if (summary.status == Status::certified && contest.guarantee.tight_bound) {
    return fmt::format("{}, a bound at most {} above the best {} of any candidate.", claim,
                       allowance(contest.guarantee), rival_criterion_name(contest.guarantee));
  }
  const bool compared = summary.status == Status::certified || std::isfinite(summary.floor);
  return fmt::format("{}{}.", claim, compared ? ", and " + competitiveness(log) : "");
}

Verdict word_verdict(const Log& log) {
  const auto& contest = log.study.contest;
  const auto& summary = log.standing.summary;
  Verdict verdict{headline(log)};
  const auto say = [&](std::string label, std::string text) {
    verdict.statements.push_back({std::move(label), std::move(text)});
  };
  if (summary.status == Status::none_qualifies) {
    say("because", why_none_qualifies(contest.guarantee));
    return verdict;
  }
  if (!summary.winner) return verdict;

  const auto& winner = log.study.candidates[*summary.winner];
  say(std::string(front_title(log)), describe_candidate(winner));
  if (certifies(contest) && summary.loss_bound < kInfinity) {
    say("robust", robustness(log));
    const bool open = summary.status != Status::certified && std::isfinite(summary.floor);
    say("competitive", competitiveness(log) + (open ? "; the race ends when that meets the bound" : ""));
    if (auto caution = weak_comparison(log)) say("caution", std::move(*caution));
  } else {
    const auto& standing = log.standing.candidates[*summary.winner];
    say("observed",
        fmt::format("a {} of {} in {}, which promises nothing about the next", criterion_name(contest.guarantee),
                    format_loss(standing.score), counted(standing.runs, "training")));
  }
  return verdict;
}

}  // namespace qrace
