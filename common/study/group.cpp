#include "common/study/group.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "common/study/axis.hpp"

// Logs store no levels, and a resume works them out again: a change to how they follow from a Group needs a new format.
namespace qrace::study {
namespace {

/// Far more than the rounding of the rank tables' recursion can add up to.
constexpr double kRoundingMargin = 1e-6;
/// The part of δ that is kept for extensions.
constexpr double kReserve = 0.2;

// Any values of the rest give valid certificates.
constexpr double kCrowd = 200;
constexpr double kCeilingShareOfFew = 0.33;
constexpr double kCeilingShareOfMany = 0.1;
constexpr double kFloorShareOfMean = 0.8;
/// β: the level of a floor in a sample.
constexpr double kSampleLevel = 0.2;
/// The part of δ_L that pays for candidates that were drawn more than once.
constexpr double kRepeatShare = 0.02;
/// The coin takes up to this part of a floor's level, and half as much among kCoinCrowd candidates.
constexpr double kCoinShare = 0.72;
constexpr double kCoinCrowd = 700;
/// A coin that shows heads more rarely saves fewer runs than the weaker table costs.
constexpr double kLeastCoin = 0.25;

bool is_sample(const Group& group) { return group.draws < group.space; }

double crowd_of(const Group& group) { return (group.size + group.places) / (group.size + group.places + kCrowd); }

double spendable(const Guarantee& guarantee, const Group& group) {
  return by_quantile(guarantee) ? group.risk * (1 - kRoundingMargin) : group.risk;
}

/// δ_L. That of a sample is needed before its size is known.
double floors_share(const Guarantee& guarantee, const Group& group) {
  if (!by_quantile(guarantee)) return kFloorShareOfMean * group.risk;
  const double crowd = is_sample(group) ? 1 : crowd_of(group);
  return spendable(guarantee, group) * (1 - std::lerp(kCeilingShareOfFew, kCeilingShareOfMany, crowd));
}

/// The floors that the proof needs of a group that is raced whole, if one candidate is the best.
double floors_needed(const Guarantee& guarantee) { return guarantee.winners + (guarantee.cheapest.empty() ? 0 : 1); }

double floor_level(const Guarantee& guarantee, const Group& group) {
  if (is_sample(group)) return kSampleLevel;
  const double share = floors_share(guarantee, group);
  const double top = top_count(guarantee, group.space);
  return top == 1 ? share / floors_needed(guarantee)
                  : std::max(share, std::min(kSampleLevel, std::pow(share, 1 / top)));
}

double log_choose(double count, double chosen) {
  return std::lgamma(count + 1) - std::lgamma(chosen + 1) - std::lgamma(count - chosen + 1);
}

/// E β^K, where K is how many of the `top` are among `draws` without replacement from `space`.
double all_fail(double level, double space, double top, double draws) {
  double sum = 0;
  for (auto hits = static_cast<std::uint32_t>(std::max(0.0, draws + top - space)); hits <= std::min(top, draws);
       ++hits) {
    const double weight = std::pow(level, hits);
    if (weight == 0) break;
    sum += weight * std::exp(log_choose(top, hits) + log_choose(space - top, draws - hits) - log_choose(space, draws));
  }
  return sum;
}

/// The fewest draws whose floors risk no more than their share; all of a listed space if no fewer will do.
std::uint32_t draws_needed(const Guarantee& guarantee, Group group) {
  const auto most = static_cast<std::uint32_t>(std::min<double>(group.space, kMostCandidates + 1));
  if (guarantee.top_share == 0) return most;
  const auto too_few = [&](std::uint32_t draws) {
    group.draws = draws;
    const double share = floors_share(guarantee, group) * (1 - kRoundingMargin);
    return floors_risk(guarantee, group, kSampleLevel, kRepeatShare * share) > share * (1 - kRoundingMargin);
  };
  std::uint32_t low = 1;
  for (std::uint32_t high = most; low < high;) {
    const std::uint32_t middle = (low + high) / 2;
    too_few(middle) ? low = middle + 1 : high = middle;
  }
  return low;
}

double coin_for(const RaceConfig& config, const Group& group) {
  const Guarantee& guarantee = config.guarantee;
  if (config.rule != Rule::certified || !by_quantile(guarantee) || is_sample(group)) return 0;
  const double level = floor_level(guarantee, group);
  const double rate = 1 - guarantee.rival_quantile;
  if (rate <= level / 2) return 0;  // The table itself makes every first loss a floor.
  const double coin = std::min(1.0, kCoinShare * group.size / (group.size + kCoinCrowd) * level / rate);
  return coin < kLeastCoin ? 0 : std::floor(coin * 256) / 256;
}

}  // namespace

double risk_of_group(const Guarantee& guarantee, std::size_t number) {
  const double later = static_cast<double>(number) * static_cast<double>(number + 1);
  return (1 - guarantee.confidence) * (number == 0 ? 1 - kReserve : kReserve / later);
}

Group plan_group(const RaceConfig& config, std::size_t number, double space) {
  Group group{.space = space, .risk = risk_of_group(config.guarantee, number)};
  group.size = group.draws = draws_needed(config.guarantee, group);
  if (group.draws > kMostCandidates) {
    throw SettingError("top_share", "a \"top_share\" of {} takes more than {} candidates; raise it",
                       config.guarantee.top_share, with_commas(kMostCandidates));
  }
  if (number == 0) group.places = static_cast<std::uint32_t>(std::min<double>(config.proposals, space - group.size));
  group.coin = coin_for(config, group);
  return group;
}

Group group_without_reserve(const Guarantee& guarantee, std::uint32_t candidates) {
  return {.size = candidates,
          .space = static_cast<double>(candidates),
          .draws = candidates,
          .risk = 1 - guarantee.confidence};
}

Seed salt_of(Seed study, const Guarantee& guarantee, std::size_t number, std::span<const Candidate> candidates) {
  Seed set = 0;
  for (const Candidate& candidate : candidates) set += split(0, candidate.parameters);
  const auto terms = by_quantile(guarantee) ? fmt::format("{} {}", guarantee.quantile, guarantee.rival_quantile)
                                            : fmt::format("{}", guarantee.loss_cap.value_or(0));
  return split(split(split(study, number), set), terms);
}

double top_count(const Guarantee& guarantee, double space) {
  // 0.07 × 100 is 7.000000000000001, and must not round up to 8.
  return std::max(1.0, std::ceil(guarantee.top_share * space * (1 - 1e-14)));
}

std::vector<Levels> levels_of(const Guarantee& guarantee, std::span<const Group> groups) {
  std::vector<Levels> all;
  for (const Group& group : groups) {
    const double share = floors_share(guarantee, group);
    const double ceilings =
        by_quantile(guarantee) ? spendable(guarantee, group) - share : (1 - kFloorShareOfMean) * group.risk;
    Levels levels{ceilings / (group.size + group.places), floor_level(guarantee, group), group.coin, crowd_of(group)};
    all.push_back(levels);
    levels.floor = kRepeatShare * share;
    if (group.repeats > 0) all.push_back(levels);
  }
  return all;
}

double floors_risk(const Guarantee& guarantee, const Group& group, double floor, double repeated_floor) {
  if (std::isinf(group.space)) return std::pow(1 - guarantee.top_share * (1 - floor), group.draws) + repeated_floor;
  const double top = top_count(guarantee, group.space);
  return floors_needed(guarantee) *
         (is_sample(group) ? all_fail(floor, group.space, top, group.draws) : std::pow(floor, top));
}

Role role_of(std::span<const Group> groups, std::uint32_t candidate) {
  Role role;
  for (; role.group + 1 < groups.size() && groups[role.group + 1].first <= candidate; ++role.group) {
    role.levels += groups[role.group].repeats > 0 ? 2 : 1;
  }
  const Group& group = groups[role.group];
  role.levels += candidate - group.first < group.repeats ? 1 : 0;
  role.heads = static_cast<double>(split(group.salt, candidate) >> 11) * 0x1p-53 < group.coin;
  role.proposed = candidate - group.first >= group.size;
  return role;
}

Json group_json(const Group& group) {
  return {{"first", group.first},
          {"size", group.size},
          {"space", std::isinf(group.space) ? Json() : canonical_number(group.space)},
          {"draws", group.draws},
          {"repeats", group.repeats},
          {"places", group.places},
          {"risk", group.risk},
          {"coin", group.coin},
          {"salt", group.salt}};
}

Group group_from_json(const Json& json) {
  return {.first = json.at("first"),
          .size = json.at("size"),
          .space = json.at("space").is_null() ? kInfinity : json.at("space").get<double>(),
          .draws = json.at("draws"),
          .repeats = json.at("repeats"),
          .places = json.at("places"),
          .risk = json.at("risk"),
          .coin = json.at("coin"),
          .salt = json.at("salt")};
}

}  // namespace qrace::study
