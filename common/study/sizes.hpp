#pragma once

#include <cstdint>
#include <optional>

#include "common/base/settings.hpp"
#include "common/study/race_config.hpp"

// The settings that size the hold-out and the winner's confirmation on it.
namespace qrace::study {

/// A smaller hold-out would give a bound too loose to be of use. None such is made by default, or confirmed on.
inline constexpr std::size_t kLeastHoldout = 200;

/// In a resolved [data] table, the way its events are split. Logs of format 1 lack it: they part repeated events.
inline constexpr const char* kSplitVersionKey = "split_version";
inline constexpr int kSplitVersion = 2;

/// While [data] is read, its resolved table holds `largest_train_size` under this key, for the default hold-out.
inline constexpr const char* kLargestTrainSizeKey = "largest_train_size";

/// The largest `train_size` that a study's [[candidates]] blocks give, or 0.
std::uint64_t largest_train_size(const Json& blocks);

inline constexpr const char* kConfirmRunsKey = "confirm_runs";

/// Reads `confirm_runs`, which is recorded only when it is given. Throws a SettingError if they can prove nothing.
void read_confirm_runs(Settings& race, const Guarantee& guarantee);

/// That key of a study's resolved settings.
std::optional<std::uint32_t> confirm_runs_of(const Json& settings);

}  // namespace qrace::study
