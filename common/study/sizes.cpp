#include "common/study/sizes.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"

namespace qrace::study {

std::uint64_t largest_train_size(const Json& blocks) {
  double largest = 0;
  for (const Json& block : blocks.is_array() ? blocks : Json::array({blocks})) {
    if (!block.contains("train_size") || block.value("family", Json()) == "command") continue;
    // One number, a list or a range.
    for (const Json& item : block["train_size"].flatten()) {
      if (item.is_number()) largest = std::max(largest, item.get<double>());
    }
  }
  return static_cast<std::uint64_t>(std::min(largest, 0x1p53));
}

void read_confirm_runs(Settings& race, const Guarantee& guarantee) {
  if (!race.has(kConfirmRunsKey)) return;
  const auto runs = race.whole(kConfirmRunsKey, {.least = 0, .most = kMostInstances});
  const auto least =
      static_cast<std::int64_t>(std::log((1 - guarantee.confidence) / 2) / std::log(guarantee.quantile)) + 1;
  if (runs == 0 || runs >= least) return;
  throw SettingError(kConfirmRunsKey,
                     R"("{}" is {}, and a statement on {} of trainings needs at least {}; raise it, or set 0 for none)",
                     kConfirmRunsKey, runs, percent(guarantee.quantile), with_commas(least));
}

std::optional<std::uint32_t> confirm_runs_of(const Json& settings) {
  const Json race = settings.value("race", Json());
  if (!race.contains(kConfirmRunsKey)) return {};
  return race[kConfirmRunsKey].get<std::uint32_t>();
}

}  // namespace qrace::study
