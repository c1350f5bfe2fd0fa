#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "common/base/text.hpp"
#include "scheduler/log/growth.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace::wording {
namespace {

/// A sentence has room for no more places than this. The JSON has all.
constexpr std::size_t kMostPlacesShown = 10;

std::string with_bound(const Facts& facts, std::uint32_t candidate) {
  const double ceiling = facts.log.standing.candidates[candidate].ceiling;
  return fmt::format(
      "{} (bound {})", facts.log.study.candidates[candidate].name,
      candidate == facts.front ? format_bound(facts.log) : format_score(facts.guarantee, ceiling, Rounding::up));
}

std::string describe_sample(const study::Group& group) {
  if (std::isinf(group.space)) return fmt::format("{} drawn at random from ranges", with_commas(group.size));
  if (group.size == group.space) return fmt::format("all {} that were listed", with_commas(group.size));
  return fmt::format("{} drawn at random from {}", with_commas(group.size), with_commas(std::llround(group.space)));
}

}  // namespace

MaybeStatement places(const Facts& facts) {
  if (facts.guarantee.winners == 1 || !has_bound(facts.log)) return {};
  const Podium podium = podium_of(facts.log);
  if (podium.places.empty()) return {};
  std::vector<std::string> names;
  for (const auto place : std::span(podium.places).first(std::min(podium.places.size(), kMostPlacesShown))) {
    names.push_back(fmt::format("{}. {}", names.size() + 1, with_bound(facts, place)));
  }
  if (podium.places.size() > names.size())
    names.push_back(fmt::format("and {} more", podium.places.size() - names.size()));
  auto text = fmt::format("{}; each is robust at its bound, and competitive with all that are not listed before it",
                          fmt::join(names, ", "));
  if (podium.places.size() < std::min<std::size_t>(facts.guarantee.winners, facts.log.study.candidates.size())) {
    text += podium.open == Question::place ? "; the next place is still open" : "; no other candidate qualifies";
  }
  return Statement{"places", text, fmt::format("The certified places were {}.", text)};
}

MaybeStatement cheapest(const Facts& facts) {
  const auto& guarantee = facts.guarantee;
  if (guarantee.cheapest.empty() || facts.summary.status != Status::certified) return {};
  const auto chosen = podium_of(facts.log).holder;
  if (!chosen) return {};
  const auto cost = study::costs_of(guarantee, {&facts.log.study.candidates[*chosen], 1})[0];
  const auto text = fmt::format(
      "{}, with {} = {}: that bound is within {} of the winner's. No cheaper candidate gets {} within {} of the best "
      "{}, "
      "less the tolerance of {}",
      with_bound(facts, *chosen), guarantee.cheapest, canonical_number(cost).dump(), percent(guarantee.slack),
      study::by_quantile(guarantee) ? percent(guarantee.rival_quantile) + " of its trainings" : "its mean",
      percent(guarantee.slack), criterion_name(guarantee), describe_tolerance(guarantee));
  return Statement{"cheapest", text, fmt::format("The cheapest that is good enough was {}.", text)};
}

MaybeStatement searched(const Facts& facts) {
  const auto& study = facts.log.study;
  std::size_t proposals = study.candidates.size();
  std::vector<std::string> parts;
  for (const auto& group : study::groups_of(study)) {
    proposals -= group.size;
    parts.push_back(describe_sample(group));
  }
  if (facts.guarantee.top_share == 0 && proposals == 0) return {};
  auto text = fmt::format("the candidates are {}", fmt::join(parts, ", and then "));
  if (proposals > 0) text += fmt::format(", and {} from a surrogate", counted(proposals, "proposal"));
  text += facts.guarantee.top_share > 0
              ? fmt::format(". Up to {} of the space may be much better", percent(facts.guarantee.top_share))
              : ". The comparison is with the listed ones only";
  return Statement{"searched", text, "T" + text.substr(1) + "."};
}

MaybeStatement changes(const Facts& facts) {
  std::vector<std::string> parts;
  for (const Record* record : records_of(facts.log, kChangeRecord)) {
    const auto shown = [](const Json& value) { return value.is_null() ? "none" : value.dump(); };
    const Json terms = record->body.value("terms", Json::object());
    for (const auto& item : terms.items()) {
      parts.push_back(fmt::format("{} from {} to {}", item.key(), shown(item.value().value("was", Json())),
                                  shown(item.value().value("now", Json()))));
    }
    if (!record->added.empty()) parts.push_back(counted(record->added.size(), "candidate") + " added");
  }
  if (parts.empty()) return {};
  return Statement{"changed",
                   fmt::format("during the race, which the confidence allows for: {}", fmt::join(parts, "; "))};
}

MaybeCaution no_reserve(const Facts& facts) {
  const double confidence = study::confidence_of(facts.log.study);
  if (confidence >= facts.guarantee.confidence || !study::certifies(facts.log.study.config)) return {};
  return fmt::format(
      "this race began in a qrace that kept no risk in reserve, so extending it has lowered the confidence from {} to "
      "{}",
      percent(facts.guarantee.confidence), percent(confidence));
}

}  // namespace qrace::wording
