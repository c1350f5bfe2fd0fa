#include "worker/data/leaks.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "common/base/text.hpp"
#include "worker/data/hash.hpp"

namespace qrace::data {
namespace {

/// An event is common if it occurs this often, and makes up this share of all.
constexpr std::size_t kLeastCommon = 20;
constexpr double kCommonShare = 0.01;

using Row = std::array<std::span<const float>, 3>;

std::size_t count_of(const Dataset& data) { return data.targets.size() / data.layout.targets; }

Row row_of(const Dataset& data, std::size_t event) {
  const auto part = [&](std::span<const float> values, std::size_t width) {
    return values.subspan(event * width, width);
  };
  return {part(data.cells, data.layout.shape.cells()), part(data.scalars, data.layout.scalars),
          part(data.targets, data.layout.targets)};
}

bool are_same(const Row& one, const Row& other) { return std::ranges::equal(one, other, std::ranges::equal); }

bool is_blank(const Row& row) {
  const auto is_zero = [](float value) { return value == 0; };
  return std::ranges::all_of(row[0], is_zero) && std::ranges::all_of(row[1], is_zero);
}

/// Whether each of its inputs occurs in some different event, as in a table of a few categories.
bool has_only_shared_values(const Dataset& data, std::span<const std::uint32_t> originals, std::uint32_t event) {
  const Row row = row_of(data, event);
  for (const int part : {0, 1}) {
    for (std::size_t column = 0; column < row[part].size(); ++column) {
      std::size_t other = 0;
      while (other < originals.size() &&
             (originals[other] == event || row_of(data, other)[part][column] != row[part][column])) {
        ++other;
      }
      if (other == originals.size()) return false;
    }
  }
  return true;
}

using Hashes = std::vector<std::pair<Seed, std::uint32_t>>;

/// Drops most of the events whose hash no other has, far faster than sorting would.
void drop_unique(Hashes& hashes) {
  const std::size_t slots = 32 * hashes.size();
  std::vector<bool> once(slots);
  std::vector<bool> twice(slots);
  for (const auto& [hash, event] : hashes) {
    const auto slot = scale_below(hash, slots);
    (once[slot] ? twice : once)[slot] = true;
  }
  std::erase_if(hashes, [&](const auto& pair) { return !twice[scale_below(pair.first, slots)]; });
}

/// "event 12 of showers.h5", counting those that pass the cut.
std::string locate(const Survey& survey, std::size_t event) {
  auto file = survey.files.begin();
  for (; event >= file->events; ++file) event -= file->events;
  if (!file->passes.empty()) {
    std::size_t place = 0;
    while (!file->passes[place] || event-- > 0) ++place;
    event = place;
  }
  return fmt::format("event {} of {}", event, file->path.string());
}

}  // namespace

std::vector<std::uint32_t> find_originals(const Dataset& data) {
  std::vector<std::uint32_t> originals(count_of(data));
  std::iota(originals.begin(), originals.end(), 0);
  // Most events differ in their targets already, and their cells need not be read.
  Hashes hashes;
  hashes.reserve(originals.size());
  for (const auto event : originals) hashes.emplace_back(hash_values(0, row_of(data, event)[2]), event);
  drop_unique(hashes);
  for (auto& [hash, event] : hashes) {
    for (const int part : {0, 1}) hash = hash_values(hash, row_of(data, event)[part]);
  }
  drop_unique(hashes);
  std::ranges::sort(hashes);

  const auto common = std::max(kLeastCommon, static_cast<std::size_t>(kCommonShare * originals.size()));
  for (auto first = hashes.begin(); first != hashes.end();) {
    const auto last = std::find_if(first, hashes.end(), [&](const auto& pair) { return pair.first != first->first; });
    const std::span alike(std::exchange(first, last), last);
    if (alike.size() == 1) continue;
    const auto original = alike.front().second;
    const Row row = row_of(data, original);
    if (is_blank(row)) continue;
    for (const auto& [hash, event] : alike) {
      if (are_same(row, row_of(data, event))) originals[event] = original;
    }
    if (alike.size() < common || !has_only_shared_values(data, originals, original)) continue;
    for (const auto& [hash, event] : alike) originals[event] = event;
  }
  return originals;
}

void check_test_files(const Survey& survey, std::span<const std::uint32_t> originals) {
  const std::size_t main_events = survey.events - survey.test_file_events;
  const auto leaks = [&](std::uint32_t original) { return original < main_events; };
  const auto tested = originals.subspan(main_events);
  const auto first = std::ranges::find_if(tested, leaks);
  if (first == tested.end()) return;
  throw InputError(
      R"({} is the same as {}: "test_path" holds {} that "path" has too, and a model would be tested on what it was )"
      R"(trained on. Remove them, or name all the files in "path", whose split keeps repeated events together)",
      locate(survey, main_events + (first - tested.begin())), locate(survey, *first),
      counted(std::ranges::count_if(tested, leaks), "event"));
}

void check_targets_hidden(const Survey& survey, const DataSpec& spec, const Dataset& data) {
  const std::size_t events = count_of(data);
  const auto holds_for_all = [&](const auto& holds) {
    std::size_t event = 0;
    while (event < events && holds(event)) ++event;
    return event == events;
  };
  for (int index = 0; index < data.layout.targets; ++index) {
    const auto target = [&](std::size_t event) {
      const float value = data.targets[event * data.layout.targets + index];
      return classifies(spec.loss) ? static_cast<float>(survey.classes[static_cast<std::size_t>(value)]) : value;
    };
    // An event whose target is 0 would let every empty cell look like it for a while.
    std::size_t telling = 0;
    while (telling < events && target(telling) == target(0)) ++telling;
    if (telling == events) continue;
    for (const int part : {0, 1}) {
      for (std::size_t column = 0; column < row_of(data, 0)[part].size(); ++column) {
        const auto matches = [&](std::size_t event) { return row_of(data, event)[part][column] == target(event); };
        if (!matches(telling) || !holds_for_all(matches)) continue;
        throw InputError(
            R"({}: one of the values in "{}" equals the target in every event, so a model could read the answer; )"
            R"(take the target out of "{}")",
            survey.files[0].path.string(), part == 0 ? "inputs" : "scalars", part == 0 ? "inputs" : "scalars");
      }
    }
  }
}

}  // namespace qrace::data
