#include "scheduler/report/wording.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "common/base/text.hpp"
#include "scheduler/report/box.hpp"
#include "scheduler/report/phrases.hpp"

namespace qrace {
namespace {

constexpr int kMostDigits = 7;
/// With more of its losses at the cap, a mean says more of the cap than of the candidate.
constexpr double kMostCapped = 0.1;
constexpr std::size_t kLongestNote = 300;

std::string describe_candidate(const study::Candidate& candidate) {
  return fmt::format("{}: {}", candidate.name, describe_parameters(Json::parse(candidate.parameters)));
}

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

std::string effort_of(const Log& log) {
  return fmt::format("{} of {}", counted(log.standing.summary.runs, "training"),
                     counted(log.study.candidates.size(), "candidate"));
}

std::string headline(const Log& log) {
  const auto& summary = log.standing.summary;
  const auto effort = effort_of(log);
  const auto confidence = percent(log.study.config.guarantee.confidence);
  const auto so_far = study::certifies(log.study.config) && std::isfinite(summary.loss_bound)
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
    if (shown(summary.loss_bound, Rounding::up) <= study::tolerated(log.study.config.guarantee, floor)) return digits;
  }
  return kLossDigits;
}

std::string robustness(const Log& log) {
  const auto& guarantee = log.study.config.guarantee;
  const auto bound = format_bound(log);
  if (guarantee.criterion == study::Criterion::mean) {
    return fmt::format("its mean {}, with each capped at {}, is {} or less", loss_name(log.study), *guarantee.loss_cap,
                       bound);
  }
  return fmt::format("at least {} of its trainings reach a {} of {} or less", percent(guarantee.quantile),
                     loss_name(log.study), bound);
}

/// That no candidate's rival criterion is below `loss`.
std::string nobody_below(const study::Guarantee& guarantee, const std::string& loss) {
  if (guarantee.criterion == study::Criterion::mean) return fmt::format("no candidate has a mean below {}", loss);
  return fmt::format("no candidate gets {} of its trainings below {}", percent(guarantee.rival_quantile), loss);
}

std::string allowance(const study::Guarantee& guarantee) {
  if (guarantee.absolute_tolerance == 0) return percent(guarantee.tolerance);
  if (guarantee.tolerance == 0) return fmt::format("{}", guarantee.absolute_tolerance);
  return fmt::format("{} or {}", percent(guarantee.tolerance), guarantee.absolute_tolerance);
}

std::string competitiveness(const Log& log) {
  const auto& guarantee = log.study.config.guarantee;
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

std::string why_none_qualifies(const study::Guarantee& guarantee) {
  const auto target = guarantee.target_loss;
  if (guarantee.criterion == study::Criterion::mean) return fmt::format("every mean is above {}", target.value_or(0));
  if (target) {
    return fmt::format("no candidate reaches the target_loss of {} in {} of its trainings", *target,
                       percent(guarantee.rival_quantile));
  }
  return fmt::format("every candidate fails more than {} of its trainings", percent(1 - guarantee.rival_quantile));
}

/// The share of the winner's counted losses that are above `limit`.
double share_above(const Log& log, double limit) {
  const auto winner = *log.standing.summary.winner;
  const double count = std::ranges::count_if(log.runs, [&](const LoggedRun& run) {
    return run.run.candidate == winner && is_counted(log, run) && run.loss > limit;
  });
  return count / log.standing.candidates[winner].runs;
}

/// Losses at the cap are all alike to the race, so under a low cap any candidate may win.
std::optional<std::string> low_cap(const Log& log) {
  const double cap = *log.study.config.guarantee.loss_cap;
  const double capped = share_above(log, std::nextafter(cap, -kInfinity));
  if (capped <= kMostCapped) return {};
  return fmt::format(
      "{:.1f}% of the {}'s own losses are at or above the loss_cap of {}, and the race cannot tell such losses apart, "
      "so "
      "another candidate may be much better: raise loss_cap above the loss of a sound training",
      100 * capped, front_title(log), cap);
}

/// Rivals are judged at `rival_quantile`. If even the winner's loss there is a failed run's, all of theirs may be.
std::optional<std::string> weak_comparison(const Log& log) {
  const auto& guarantee = log.study.config.guarantee;
  const double failures = share_above(log, far_above(log.standing.summary.loss_bound));
  if (failures <= 1 - guarantee.rival_quantile) return {};
  return fmt::format(
      "{:.1f}% of the winner's own trainings failed or ended far above the bound. If every candidate does so more than "
      "{} of the time, \"competitive\" says little: lower rival_quantile towards quantile",
      100 * failures, percent(1 - guarantee.rival_quantile));
}

/// A trainer that ignores its seed makes one training look like hundreds.
std::optional<std::string> no_randomness(const Log& log) {
  const auto winner = *log.standing.summary.winner;
  std::vector<double> losses;
  for (const auto& run : log.runs) {
    if (run.run.candidate == winner && is_counted(log, run)) losses.push_back(run.loss);
  }
  if (losses.size() < 2 || std::ranges::count(losses, losses[0]) < log.standing.candidates[winner].runs) return {};
  return fmt::format(
      "all {} of the {} had the very same loss. If they should be random, its trainer ignores its seed, and this says "
      "nothing of other seeds: a command gets one as {{seed}}",
      counted(losses.size(), "training"), front_title(log));
}

/// The end of a note, where a program says why it stops, without what would steer a terminal.
std::string excerpt(std::string note) {
  std::ranges::replace_if(note, [](unsigned char byte) { return std::iscntrl(byte); }, ' ');
  if (note.size() <= kLongestNote) return note;
  const auto word = note.find(' ', note.size() - kLongestNote);
  return word == std::string::npos ? note : "…" + note.substr(word);
}

}  // namespace

std::string format_bound(const Log& log) {
  return format_loss(log.standing.summary.loss_bound, Rounding::up, digits_for(log));
}

std::optional<std::uint32_t> front_runner(const Log& log) {
  const auto& summary = log.standing.summary;
  return summary.status == Status::none_qualifies ? std::nullopt : summary.winner;
}

std::string_view front_title(const Log& log) {
  return is_final(log.standing.summary.status) && front_runner(log) ? "winner" : "leader";
}

std::string sampling_caveat(const Log& log) {
  if (log.study.config.rule == study::Rule::exhaustive) return "These are observed losses, and prove nothing.";
  return "The race chose how often to train each, so these observed losses rank roughly and prove nothing.";
}

std::string describe_failures(const Log& log) {
  std::array<std::uint64_t, protocol::kEndingNames.size()> endings{};
  for (const auto& run : log.runs) endings[static_cast<int>(run.ending)] += is_counted(log, run);
  std::uint64_t failures = 0;
  std::vector<std::string> ways;
  for (const auto& [ending, words] :
       {std::pair(protocol::Ending::diverged, "diverged"), std::pair(protocol::Ending::failed, "failed"),
        std::pair(protocol::Ending::timed_out, "reached run_timeout")}) {
    const auto count = endings[static_cast<int>(ending)];
    failures += count;
    if (count > 0) ways.push_back(fmt::format("{} {}", with_commas(count), words));
  }
  if (failures == 0) return {};
  auto text = fmt::format("{} of {} gave no loss: {}", with_commas(failures),
                          counted(log.standing.summary.runs, "training"), fmt::join(ways, ", "));
  if (log.notes.empty()) return text;
  const auto& [run, note] = log.notes.front();
  return fmt::format("{}. The first note, on instance {} of {}: {}", text, run.instance,
                     log.study.candidates.at(run.candidate).name, excerpt(note));
}

std::string citation(const Log& log) {
  const auto& config = log.study.config;
  const auto& summary = log.standing.summary;
  const auto& versions = log.starts.back().versions;
  const auto race = fmt::format("{} {} race, after {}", is_final(summary.status) ? "a" : "an unfinished",
                                versions.substr(0, versions.find(" (")), effort_of(log));
  const auto confidence = percent(config.guarantee.confidence);
  if (summary.status == Status::none_qualifies) {
    return fmt::format("In {}, none qualified: at {} confidence, {}.", race, confidence,
                       why_none_qualifies(config.guarantee));
  }
  if (!summary.winner) return {};
  const auto front = fmt::format("In {}, the {} was {}", race, front_title(log),
                                 identify(log.study, log.study.candidates[*summary.winner]));
  if (!study::certifies(config) || summary.loss_bound == kInfinity) {
    return fmt::format("{}, by its observed {} and with no statistical guarantee.", front,
                       criterion_name(config.guarantee));
  }
  const auto claim = fmt::format("{}: at {} confidence, {}", front, confidence, robustness(log));
  if (summary.status == Status::certified && config.guarantee.tight_bound) {
    return fmt::format("{}, a bound at most {} above the best {} of any candidate.", claim, allowance(config.guarantee),
                       rival_criterion_name(config.guarantee));
  }
  const bool compared = summary.status == Status::certified || std::isfinite(summary.floor);
  return fmt::format("{}{}.", claim, compared ? ", and " + competitiveness(log) : "");
}

Verdict word_verdict(const Log& log) {
  const auto& config = log.study.config;
  const auto& summary = log.standing.summary;
  Verdict verdict{headline(log)};
  const auto say = [&](std::string label, std::string text) {
    verdict.statements.push_back({std::move(label), std::move(text)});
  };
  if (summary.status == Status::none_qualifies) {
    say("because", why_none_qualifies(config.guarantee));
    if (auto failures = describe_failures(log); !failures.empty()) say("failures", std::move(failures));
    return verdict;
  }
  if (!summary.winner) return verdict;

  const auto& winner = log.study.candidates[*summary.winner];
  say(std::string(front_title(log)), describe_candidate(winner));
  if (study::certifies(config) && summary.loss_bound < kInfinity) {
    say("robust", robustness(log));
    const bool open = summary.status != Status::certified && std::isfinite(summary.floor);
    say("competitive", competitiveness(log) + (open ? "; the race ends when that meets the bound" : ""));
    for (auto caution :
         {study::by_quantile(config.guarantee) ? weak_comparison(log) : low_cap(log), no_randomness(log)}) {
      if (caution) say("caution", std::move(*caution));
    }
  } else {
    const auto& standing = log.standing.candidates[*summary.winner];
    say("observed",
        fmt::format("a {} of {} in {}, which promises nothing about the next", criterion_name(config.guarantee),
                    format_loss(standing.score), counted(standing.runs, "training")));
  }
  return verdict;
}

}  // namespace qrace
