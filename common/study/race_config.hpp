#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/settings.hpp"

namespace qrace::study {

enum class Criterion { quantile, median, mean, min, max };
inline constexpr std::array<std::string_view, 5> kCriterionNames{"quantile", "median", "mean", "min", "max"};

enum class Direction { minimize, maximize };
inline constexpr std::array<std::string_view, 2> kDirectionNames{"minimize", "maximize"};

/// What the certificate is to say: the [guarantee] table. Its numbers and its criterion are of losses, as `oriented`
/// makes them.
struct Guarantee {
  Criterion criterion = Criterion::quantile;
  double quantile = 0.9;
  double rival_quantile = 0.95;
  double tolerance = 0.01;
  double absolute_tolerance = 0;
  double confidence = 0.95;
  bool tight_bound = true;
  std::optional<double> target_loss;
  std::optional<double> loss_cap;
  Direction direction = Direction::minimize;
  double ideal = 0;      ///< `tolerance` is a fraction of the distance from this loss.
  double top_share = 0;  ///< α: the share of the space that may be better. 0 is the guarantee against every candidate.
  std::uint32_t winners = 1;
  std::string cheapest;  ///< "weights", a parameter's key, or empty.
  double slack = 0.05;
};

inline bool maximizes(const Guarantee& guarantee) { return guarantee.direction == Direction::maximize; }

/// The race always minimises. This turns the user's number into its loss, and a loss back into the user's number.
inline double oriented(const Guarantee& guarantee, double value) { return maximizes(guarantee) ? 0 - value : value; }

enum class Rule { certified, lockstep, halving, exhaustive };
inline constexpr std::array<std::string_view, 4> kRuleNames{"certified", "lockstep", "halving", "exhaustive"};
constexpr std::string_view name_of(Rule rule) { return kRuleNames[static_cast<std::size_t>(rule)]; }

/// No race gives one candidate more runs than this.
inline constexpr std::uint32_t kMostInstances = 1'000'000;

/// The `proposals` of a race that has a `top_share`.
inline constexpr std::uint32_t kUsualProposals = 50;

/// The terms of a race: its guarantee, and the [race] table.
struct RaceConfig {
  Guarantee guarantee;
  Rule rule = Rule::certified;
  std::uint32_t warmup = 5;      ///< Of `halving`.
  std::uint32_t instances = 50;  ///< Of `exhaustive`.
  std::uint32_t proposals = 0;
};

/// Reads and checks the two tables. The caller rejects their unknown keys. Throws SettingError.
RaceConfig read_race_config(Settings& guarantee, Settings& race);

/// Whether a race on these terms can end with a certificate.
bool certifies(const RaceConfig& config);

/// Whether `quantile` and `rival_quantile` apply. Under the median, `quantile` is 0.5.
bool by_quantile(const Guarantee& guarantee);

/// g: the highest loss that is within the tolerances of `loss`.
double tolerated(const Guarantee& guarantee, double loss);

/// The highest loss that is good enough for `cheapest`, if the best is `loss`.
double with_slack(const Guarantee& guarantee, double loss);

/// The inverse of g, to within rounding.
double tolerating(const Guarantee& guarantee, double bound);

}  // namespace qrace::study
