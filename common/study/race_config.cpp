#include "common/study/race_config.hpp"

#include <algorithm>
#include <cmath>

namespace qrace::study {
namespace {

constexpr Range kInstanceCount{.least = 1, .most = kMostInstances};
constexpr Range kConfidence{.least = 0.5, .most = 1 - 1e-9};
constexpr Range kQuantile{.least = 1e-4, .most = 1 - 1e-4};
constexpr Range kTopShare{.least = 0, .most = 0.5};
constexpr std::uint32_t kMostWinners = 1000;
constexpr std::uint32_t kMostProposals = 10'000;

/// Rounded, because 0.9 + 0.05 is 0.9500000000000001.
double usual_rival_quantile(double quantile) {
  return std::round((quantile + std::min(0.05, (1 - quantile) / 2)) * 1e12) / 1e12;
}

void refuse(Settings& table, std::string_view key, std::string_view owner) {
  if (table.has(key)) throw SettingError(key, "\"{}\" applies only to {}; remove it, or choose that", key, owner);
}

void read_quantiles(Settings& table, Guarantee& terms) {
  if (terms.criterion == Criterion::median) {
    terms.quantile = 0.5;
    if (table.has("quantile") && table.number("quantile", kQuantile) != 0.5) {
      refuse(table, "quantile", R"(criterion = "quantile")");
    }
  } else {
    terms.quantile = table.number("quantile", kQuantile, terms.quantile);
  }
  terms.rival_quantile = table.number("rival_quantile", kProbability, usual_rival_quantile(terms.quantile));
  if (terms.rival_quantile < terms.quantile) {
    throw SettingError("rival_quantile", "\"rival_quantile\" is {}, below the quantile {}; raise it, or leave it out",
                       terms.rival_quantile, terms.quantile);
  }
}

Guarantee read_guarantee(Settings& table, Criterion usual_criterion) {
  Guarantee terms;
  terms.criterion = table.choice("criterion", kCriterionNames, usual_criterion);
  if (by_quantile(terms)) {
    read_quantiles(table, terms);
  } else {
    for (const char* key : {"quantile", "rival_quantile"}) refuse(table, key, R"(criterion = "quantile")");
  }
  if (terms.criterion != Criterion::mean) refuse(table, "loss_cap", R"(criterion = "mean")");
  if (table.has("loss_cap")) terms.loss_cap = table.number("loss_cap", kPositive);
  if (table.has("direction")) terms.direction = table.choice("direction", kDirectionNames, terms.direction);
  if (table.has("ideal")) terms.ideal = oriented(terms, table.number("ideal", {}));
  if (table.has("target_loss")) terms.target_loss = oriented(terms, table.number("target_loss", {}));
  if (terms.loss_cap) terms.loss_cap = oriented(terms, *terms.loss_cap);
  terms.tolerance = table.number("tolerance", kFraction, terms.tolerance);
  terms.absolute_tolerance = table.number("absolute_tolerance", kNonNegative, terms.absolute_tolerance);
  terms.confidence = table.number("confidence", kConfidence, terms.confidence);
  terms.tight_bound = table.flag("tight_bound", terms.tight_bound);
  return terms;
}

/// These keys are recorded only where they apply, so that races which began without them can resume.
void read_questions(Settings& table, Settings& race, RaceConfig& config) {
  Guarantee& terms = config.guarantee;
  if (table.has("top_share")) terms.top_share = table.number("top_share", kTopShare);
  if (table.has("winners")) terms.winners = table.whole("winners", {.least = 1, .most = kMostWinners});
  if (table.has("cheapest")) {
    terms.cheapest = table.text("cheapest");
    if (terms.cheapest.empty())
      throw SettingError("cheapest", R"("cheapest" is empty; write "weights", or a key of the candidates)");
    terms.slack = table.number("slack", kFraction, terms.slack);
  } else {
    refuse(table, "slack", R"(a race that sets "cheapest")");
  }
  if (terms.top_share > 0 && (terms.winners > 1 || !terms.cheapest.empty())) {
    const char* key = terms.winners > 1 ? "winners" : "cheapest";
    throw SettingError(
        key,
        R"("{}" is proven only where every candidate races, and "top_share" races a sample; remove it, )"
        R"(or set top_share = 0 and list the candidates, with sample = N for a large or continuous block)",
        key);
  }
  if (terms.top_share > 0 || race.has("proposals")) {
    config.proposals = race.whole("proposals", {.least = 0, .most = kMostProposals}, kUsualProposals);
  }
  if (config.proposals > 0 && !terms.cheapest.empty()) {
    throw SettingError("proposals",
                       R"("proposals" would move the bar for "cheapest" after losses were seen; remove one)");
  }
}

/// A tied winner needs some 40 times p(1 − p) / gap² runs, and no candidate may have more than kMostInstances.
void check_gap(const Guarantee& terms) {
  const double gap = terms.rival_quantile - terms.quantile;
  const double least_gap = std::sqrt(terms.quantile * (1 - terms.quantile) * 40 / kMostInstances);
  if (gap == 0 || gap >= least_gap) return;
  throw SettingError("rival_quantile",
                     "quantiles as close as {} and {} can take a million runs of one candidate; put them at least "
                     "{:.1e} apart, or make them equal and set --max-runs",
                     terms.quantile, terms.rival_quantile, least_gap * 1.05);
}

void check_certifiable(const Guarantee& terms) {
  if (terms.criterion == Criterion::max) {
    throw SettingError("criterion",
                       "no number of trainings can certify \"max\", since a worse loss may always be too rare to have "
                       "shown. Ask for a high quantile, such as criterion = \"quantile\" with quantile = 0.99, or for "
                       "no certificate with rule = \"halving\" or \"exhaustive\"");
  }
  if (terms.criterion == Criterion::min) {
    throw SettingError(
        "criterion",
        "no number of trainings can certify \"min\", since a rival's better loss may always be too rare "
        "to have shown. Ask for a low quantile, such as criterion = \"quantile\" with quantile = 0.1, or "
        "for no certificate with rule = \"halving\" or \"exhaustive\"");
  }
  if (by_quantile(terms)) return check_gap(terms);
  if (maximizes(terms)) {
    throw SettingError("criterion",
                       "only a loss can be certified by its \"mean\". Ask for criterion = \"median\" or "
                       "\"quantile\", or let the trainer report the distance from the ideal score as its loss");
  }
  if (!terms.loss_cap) {
    throw SettingError(
        "criterion",
        "no number of trainings can certify an uncapped \"mean\", since one rare, huge loss can move it "
        "anywhere. Set loss_cap to the most that a run may count for, or ask for criterion = \"median\"");
  }
  if (terms.tolerance == 0 && terms.absolute_tolerance == 0) {
    throw SettingError("tolerance",
                       "the bounds on a mean never meet, so it needs \"tolerance\" or \"absolute_tolerance\" above 0");
  }
}

}  // namespace

RaceConfig read_race_config(Settings& guarantee, Settings& race) {
  RaceConfig config;
  config.rule = race.choice("rule", kRuleNames, config.rule);
  const auto read_count = [&](std::string_view key, Rule owner, std::uint32_t& count) {
    if (config.rule == owner) {
      count = race.whole(key, kInstanceCount, count);
    } else {
      refuse(race, key, fmt::format("rule = \"{}\"", name_of(owner)));
    }
  };
  read_count("warmup", Rule::halving, config.warmup);
  read_count("instances", Rule::exhaustive, config.instances);
  const bool by_mean = config.rule == Rule::halving && !guarantee.has("quantile");
  config.guarantee = read_guarantee(guarantee, by_mean ? Criterion::mean : Criterion::quantile);
  if (certifies(config)) {
    check_certifiable(config.guarantee);
    read_questions(guarantee, race, config);
  } else {
    constexpr std::string_view kOwner = R"(rule = "certified" or "lockstep")";
    for (const char* key : {"target_loss", "top_share", "winners", "cheapest", "slack"}) refuse(guarantee, key, kOwner);
    refuse(race, "proposals", kOwner);
  }
  // The greatest score is the least loss.
  auto& criterion = config.guarantee.criterion;
  if (maximizes(config.guarantee) && (criterion == Criterion::min || criterion == Criterion::max)) {
    criterion = criterion == Criterion::min ? Criterion::max : Criterion::min;
  }
  return config;
}

bool certifies(const RaceConfig& config) { return config.rule == Rule::certified || config.rule == Rule::lockstep; }

bool by_quantile(const Guarantee& guarantee) {
  return guarantee.criterion == Criterion::quantile || guarantee.criterion == Criterion::median;
}

double tolerated(const Guarantee& guarantee, double loss) {
  if (!std::isfinite(loss)) return loss;
  return loss + std::max(guarantee.tolerance * std::abs(loss - guarantee.ideal), guarantee.absolute_tolerance);
}

double with_slack(const Guarantee& guarantee, double loss) {
  return tolerated({.tolerance = guarantee.slack, .ideal = guarantee.ideal}, loss);
}

double tolerating(const Guarantee& guarantee, double bound) {
  const double distance = bound - guarantee.ideal;
  return std::min(guarantee.ideal + distance / (1 + std::copysign(guarantee.tolerance, distance)),
                  bound - guarantee.absolute_tolerance);
}

}  // namespace qrace::study
