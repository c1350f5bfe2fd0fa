#include "scheduler/cli/race_options.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace qrace {
namespace {

struct Key {
  const char* name;
  const char* value;
  const char* help;
};

constexpr std::array<Key, 15> kGuaranteeKeys{{
    {"criterion", "NAME", "quantile, median, mean, min or max"},
    {"quantile", "P", "the share of the winner's trainings that reach the bound"},
    {"rival_quantile", "P", "the quantile at which the bound is compared with all candidates"},
    {"tolerance", "X", "how far the bound may be above the best, as a fraction"},
    {"absolute_tolerance", "X", "the same, in the loss's unit; the larger applies"},
    {"confidence", "P", "the probability that the certificate is true"},
    {"target_loss", "X", "certify only a bound of at most this"},
    {"loss_cap", "X", "the most that one loss counts for in a mean"},
    {"tight_bound", "BOOL", "false: stop once the winner is known, though its bound may be loose"},
    {"top_share", "P", "be competitive with all but this share of the candidates; 0 for every one"},
    {"winners", "N", "certify this many places"},
    {"cheapest", "KEY", "also certify the candidate with the least KEY that is within the slack of the best"},
    {"slack", "X", "how far above the winner's bound the cheapest may be, as a fraction"},
    {"direction", "NAME", "minimize, or maximize for a score such as an accuracy"},
    {"ideal", "X", "a perfect score, such as 1; the tolerance is a fraction of the distance from it"},
}};

constexpr std::array<Key, 4> kRaceKeys{{
    {"rule", "NAME", "certified, lockstep, halving or exhaustive"},
    {"warmup", "N", "runs of each candidate before halving begins"},
    {"instances", "N", "runs of each candidate under exhaustive"},
    {"proposals", "N", "candidates that a surrogate adds to a sample"},
}};

std::string flag_of(std::string key) {
  std::ranges::replace(key, '_', '-');
  return key;
}

/// The value that the same text would be in a study file, where a name has quotes.
Json typed(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? canonical_number(number) : Json(text);
}

Json given(const po::variables_map& options, std::span<const Key> keys) {
  auto table = Json::object();
  for (const Key& key : keys) {
    const auto flag = flag_of(key.name);
    if (options.contains(flag)) table[key.name] = typed(options[flag].as<std::string>());
  }
  return table;
}

}  // namespace

void describe_race_options(po::options_description& options) {
  for (const auto keys : {std::span<const Key>(kGuaranteeKeys), std::span<const Key>(kRaceKeys)}) {
    for (const Key& key : keys) {
      options.add_options()(flag_of(key.name).c_str(), po::value<std::string>()->value_name(key.value), key.help);
    }
  }
}

RaceOptions read_race_options(const po::variables_map& options, Json inherited) {
  const Json flags = given(options, kGuaranteeKeys);
  try {
    Settings race(given(options, kRaceKeys), "[race]");
    if (!study::certifies({.rule = race.choice("rule", study::kRuleNames, study::Rule::certified)})) {
      inherited = inherited.contains("direction") ? Json{{"direction", inherited["direction"]}} : Json::object();
    }
    if (flags.contains("criterion") || flags.contains("quantile")) {
      for (const char* key : {"criterion", "quantile", "rival_quantile", "loss_cap"}) inherited.erase(key);
    }
    // A log's table has neither the rest of its space nor its candidates' costs.
    for (const char* key : {"top_share", "cheapest", "slack"}) inherited.erase(key);
    inherited.update(flags);
    Settings guarantee(std::move(inherited), "[guarantee]");
    const auto config = study::read_race_config(guarantee, race);
    return {config, {{"guarantee", guarantee.resolved()}, {"race", race.resolved()}}};
  } catch (const SettingError& error) {
    throw InputError("--{}: {}", flag_of(error.key()), error.what());
  }
}

}  // namespace qrace
