#include "common/study/candidate_set.hpp"

#include <fmt/ranges.h>

#include <numeric>
#include <unordered_set>

#include "common/base/text.hpp"

namespace qrace::study {
namespace {

Grid::Choice choice_at(const Grid& grid, std::size_t index) {
  Grid::Choice choice(grid.axes().size());
  for (std::size_t i = choice.size(); i-- > 0; index /= grid.axes()[i].values.size()) {
    choice[i] = index % grid.axes()[i].values.size();
  }
  return choice;
}

/// Visits points in a seeded order until `visit` has enough. A grid too large to list is drawn from with replacement.
void walk_at_random(const Grid& grid, Seed seed, const std::function<bool(const Grid::Choice&)>& visit) {
  Random random(split(seed, "sample"));
  if (grid.size() <= kMostCandidates) {
    std::vector<std::uint32_t> indices(static_cast<std::size_t>(grid.size()));
    std::iota(indices.begin(), indices.end(), 0);
    random.sample_to_front(std::span(indices), indices.size());
    for (const auto index : indices) {
      if (visit(choice_at(grid, index))) return;
    }
    return;
  }
  Grid::Choice choice(grid.axes().size());
  for (std::size_t draw = 0; draw < 2 * kMostCandidates; ++draw) {
    for (std::size_t i = 0; i < choice.size(); ++i) choice[i] = random.below(grid.axes()[i].values.size());
    if (visit(choice)) return;
  }
  throw SettingError("sample", R"({} draws did not fill "sample"; lower it, or narrow the grid to what is allowed)",
                     with_commas(2 * kMostCandidates));
}

std::string describe(const Json& axes) {
  std::vector<std::string> values;
  for (const auto& item : axes.items()) values.push_back(fmt::format("{} = {}", item.key(), item.value().dump()));
  return fmt::format("{}", fmt::join(values, ", "));
}

}  // namespace

CandidateSetBuilder::CandidateSetBuilder(CandidateReader read_candidate, Seed seed, bool must_certify)
    : read_candidate_(std::move(read_candidate)), seed_(seed), must_certify_(must_certify) {}

void CandidateSetBuilder::add_block(const Json& block, const std::vector<std::string>& keys) {
  Settings own(block, "[[candidates]]");
  const auto sample = own.has("sample") ? own.whole("sample", {.least = 1, .most = kMostCandidates}) : 0;
  const auto most_weights = own.has("max_parameters") ? own.whole("max_parameters", {.least = 1}) : 0;
  std::vector<Condition> exclusions;
  if (own.has("exclude") && own.any("exclude") != Json::array()) {
    for (const auto& text : own.texts("exclude")) exclusions.push_back(parse_condition(text, "exclude"));
  }
  const Json command = own.has(kCommandKey) ? own.any(kCommandKey) : Json();
  std::vector<Axis> axes;
  for (const auto& key : keys) {
    if (!own.resolved().contains(key)) axes.push_back(read_axis(key, block[key]));
  }
  const Grid grid(std::move(axes), std::move(exclusions), command);

  points_ += sample ? std::min<double>(sample, grid.size()) : grid.size();
  if (points_ > kMostCandidates) {
    throw SettingError(
        "sample",
        "this block brings the study to {} candidates, and the limit is {}; narrow the grid, or race a "
        "random part of it with sample = 5000",
        points_ < 1e18 ? with_commas(static_cast<std::uint64_t>(points_)) : fmt::format("{:.3g}", points_),
        with_commas(kMostCandidates));
  }

  std::unordered_set<std::size_t> members;
  const auto visit = [&](const Grid::Choice& choice) {
    if (const auto position = add_point(grid, choice, most_weights)) members.insert(*position);
    return std::ssize(members) == sample;
  };
  if (sample) {
    walk_at_random(grid, seed_, visit);
  } else {
    for (std::size_t index = 0; index < static_cast<std::size_t>(grid.size()); ++index) visit(choice_at(grid, index));
  }
  if (members.empty()) {
    const auto* key = most_weights ? "max_parameters" : "exclude";
    throw SettingError(key, "\"{}\" leaves no candidate in this block; loosen it, or remove the block", key);
  }
}

std::optional<std::size_t> CandidateSetBuilder::add_point(const Grid& grid, const Grid::Choice& choice,
                                                          std::uint64_t most_weights) {
  auto point = grid.point(choice);
  if (!point) return {};
  Settings settings(std::move(point->values), "[[candidates]]");
  CandidateTraits traits;
  try {
    traits = read_candidate_(settings);
  } catch (const SettingError& error) {
    // A template's mistake may show at some points only.
    if (point->fed.empty() || !point->axes.contains(point->fed.back())) throw;
    throw SettingError(error.key(), "{} (at {})", error.what(), describe(point->axes));
  }
  try {
    settings.reject_unknown(grid.variables());
  } catch (const SettingError& error) {
    if (!settings.resolved().contains(kCommandKey)) throw;
    throw SettingError(error.key(),
                       R"({}. To pass it to the trainer, write {{{}}} in "command", or set persistent = true)",
                       error.what(), error.key());
  }
  if (must_certify_ && !traits.certifiable) {
    throw SettingError("",
                       "these candidates hold their initial weights or their subsample fixed, so their trainings are "
                       "not independent and nothing can be certified; let both vary, or set rule = \"exhaustive\"");
  }
  if (most_weights && !traits.weight_count) {
    throw SettingError("max_parameters", R"(this family cannot count a model's parameters; use "exclude")");
  }
  if (most_weights && traits.weight_count > most_weights) return {};

  for (const auto& key : grid.variables()) {
    if (!settings.resolved().contains(key) && std::ranges::find(point->fed, key) == point->fed.end()) {
      point->axes.erase(key);
    }
  }
  return add({.parameters = settings.resolved().dump(),
              .weight_count = traits.weight_count,
              .axes = point->axes.dump(),
              .cohort_key = std::move(traits.cohort_key),
              .predicts = traits.predicts});
}

std::size_t CandidateSetBuilder::add(Candidate candidate) {
  // A candidate whose name belongs to another takes the next of its own names.
  for (Seed attempt = 0;; ++attempt) {
    candidate.name = candidate_name(candidate.parameters, attempt);
    const auto [entry, is_new] = named_.try_emplace(candidate.name, candidates_.size());
    if (is_new) {
      candidates_.push_back(std::move(candidate));
      return entry->second;
    }
    if (candidates_[entry->second].parameters == candidate.parameters) return entry->second;
  }
}

}  // namespace qrace::study
