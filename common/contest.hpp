#pragma once

#include <cstdint>
#include <optional>

#include "common/settings.hpp"

namespace qrace {

enum class Criterion { quantile, median, mean, min, max };

/// What the certificate is to say: the [guarantee] table.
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
};

enum class Rule { certified, lockstep, halving, exhaustive };

/// The terms of a race: its guarantee, and the [race] table.
struct Contest {
  Guarantee guarantee;
  Rule rule = Rule::certified;
  std::uint32_t warmup = 5;      ///< Of `halving`.
  std::uint32_t instances = 50;  ///< Of `exhaustive`.
};

/// Reads and checks the two tables. The caller rejects their unknown keys. Throws SettingError.
Contest read_contest(Settings& guarantee, Settings& race);

/// Whether a race on these terms can end with a certificate.
bool certifies(const Contest& contest);

}  // namespace qrace
