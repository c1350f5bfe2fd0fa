#include "worker/data/split.hpp"

#include <utility>

#include "common/base/error.hpp"

namespace qrace::data {

Split split_events(const Survey& survey, std::span<const std::uint32_t> originals, Seed seed) {
  const std::size_t main_events = survey.events - survey.test_file_events;
  std::vector<std::uint32_t> copies(survey.events);
  std::vector<std::uint32_t> of_main_files, of_test_files;
  for (std::uint32_t event = 0; event < survey.events; ++event) {
    if (copies[originals[event]]++ == 0) (event < main_events ? of_main_files : of_test_files).push_back(event);
  }

  enum Side : std::uint8_t { in_pool, in_test, in_holdout };
  std::vector<Side> sides(survey.events, in_pool);
  Random random(split(seed, "split"));
  // Logs rely on these swaps, which without repeats are those of `sample_to_front`.
  const auto draw = [&](std::span<std::uint32_t>& from, std::size_t room, Side side) {
    std::size_t taken = 0;
    for (std::size_t i = 0; i < from.size() && room > 0; ++i) {
      std::swap(from[i], from[i + random.below(from.size() - i)]);
      if (copies[from[i]] > room) continue;
      room -= copies[from[i]];
      sides[from[i]] = side;
      std::swap(from[taken++], from[i]);
    }
    from = from.subspan(taken);
  };
  std::span rest(of_main_files);
  std::span tested(of_test_files);
  draw(tested.empty() ? rest : tested, survey.test_size, in_test);
  draw(rest, survey.holdout_size, in_holdout);

  Split parts;
  for (std::uint32_t event = 0; event < survey.events; ++event) {
    const Side side = sides[originals[event]];
    if (side == in_pool && event >= main_events) continue;
    (side == in_pool ? parts.pool : side == in_test ? parts.test : parts.holdout).push_back(event);
  }
  if (parts.test.empty()) {
    throw InputError(R"({}: every event is repeated more often than "test_size" has room for; remove the repeats)",
                     survey.files.back().path.string());
  }
  return parts;
}

void mark_independent(std::span<const std::uint32_t> holdout, std::span<const std::uint32_t> originals,
                      std::span<const float> weights, double max_weight, Seed seed, std::span<std::uint8_t> marks) {
  Random random(split(seed, "independent"));
  for (std::size_t i = 0; i < holdout.size(); ++i) {
    const auto event = holdout[i];
    marks[i] = originals[event] == event && (weights.empty() || random.uniform() * max_weight < weights[event]);
  }
}

}  // namespace qrace::data
