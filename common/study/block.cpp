#include "common/study/block.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "common/base/text.hpp"

namespace qrace::study {
namespace {

Grid::Choice choice_at(const Grid& grid, std::size_t index) {
  Grid::Choice choice(grid.axes().size());
  for (std::size_t i = choice.size(); i-- > 0; index /= grid.axes()[i].size())
    choice[i] = index % grid.axes()[i].size();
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
    for (std::size_t i = 0; i < choice.size(); ++i) choice[i] = random.below(grid.axes()[i].size());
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

Block::Block(Json table, const std::vector<std::string>& keys, CandidateReader read_candidate, bool must_certify,
             Locator locate)
    : table_(std::move(table)),
      read_candidate_(std::move(read_candidate)),
      must_certify_(must_certify),
      locate_(std::move(locate)) {
  try {
    Settings own(table_, "[[candidates]]");
    if (own.has("sample")) sample_ = own.whole("sample", {.least = 1, .most = kMostCandidates});
    if (own.has("max_parameters")) most_weights_ = own.whole("max_parameters", {.least = 1});
    std::vector<Condition> exclusions;
    if (own.has("exclude") && own.any("exclude") != Json::array()) {
      for (const auto& text : own.texts("exclude")) exclusions.push_back(parse_condition(text, "exclude"));
    }
    const Json command = own.has(kCommandKey) ? own.any(kCommandKey) : Json();
    // Passed to a trainer as a parameter, it would have the race pick the worst score.
    if (table_.value("direction", Json()) == "maximize" &&
        json_text(command).find("{direction}") == std::string::npos) {
      throw SettingError("direction", R"(direction = "maximize" belongs in [guarantee]; move it there)");
    }
    std::vector<Axis> axes;
    for (const auto& key : keys) {
      if (!own.resolved().contains(key)) axes.push_back(read_axis(key, table_[key]));
    }
    grid_.emplace(std::move(axes), std::move(exclusions), command);
  } catch (const SettingError& error) {
    fail(error);
  }
}

void Block::fail(const SettingError& error) const { throw InputError("{}: {}", locate_(error.key()), error.what()); }

double Block::points() const {
  if (has_sample()) return std::min(static_cast<double>(sample_), grid().size());
  return std::ranges::any_of(grid().axes(), [](const Axis& axis) { return axis.span.has_value(); }) ? kInfinity
                                                                                                    : grid().size();
}

std::vector<Candidate> Block::list(Seed seed) const {
  std::vector<Candidate> found;
  std::unordered_set<std::string> sampled;
  const auto visit = [&](const Grid::Choice& choice) {
    auto candidate = candidate_at(choice);
    if (candidate && (!has_sample() || sampled.insert(candidate->parameters).second)) {
      found.push_back(std::move(*candidate));
    }
    return found.size() == sample_;
  };
  try {
    if (has_sample()) {
      walk_at_random(grid(), seed, visit);
    } else {
      for (std::size_t index = 0; index < static_cast<std::size_t>(grid().size()); ++index)
        visit(choice_at(grid(), index));
    }
    if (found.empty()) {
      const auto* key = most_weights_ ? "max_parameters" : "exclude";
      throw SettingError(key, "\"{}\" leaves no candidate in this block; loosen it, or remove the block", key);
    }
  } catch (const SettingError& error) {
    fail(error);
  }
  return found;
}

Grid::Choice Block::draw(Seed seed) const {
  Grid::Choice choice;
  for (const Axis& axis : grid().axes()) choice.push_back(Random(split(seed, axis.key)).below(axis.size()));
  return choice;
}

std::optional<Candidate> Block::candidate_at(const Grid::Choice& choice) const {
  try {
    auto point = grid().point(choice);
    return point ? read_point(std::move(*point)) : std::nullopt;
  } catch (const SettingError& error) {
    fail(error);
  }
}

std::optional<Candidate> Block::read_point(Grid::Point point) const {
  Settings settings(std::move(point.values), "[[candidates]]");
  CandidateTraits traits;
  try {
    traits = read_candidate_(settings);
  } catch (const SettingError& error) {
    // A template's mistake may show at some points only.
    if (point.fed.empty() || !point.axes.contains(point.fed.back())) throw;
    throw SettingError(error.key(), "{} (at {})", error.what(), describe(point.axes));
  }
  try {
    settings.reject_unknown(grid().variables());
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
  if (most_weights_ && !traits.weight_count) {
    throw SettingError("max_parameters", R"(this family cannot count a model's parameters; use "exclude")");
  }
  if (most_weights_ && traits.weight_count > most_weights_) return {};

  for (const auto& key : grid().variables()) {
    if (!settings.resolved().contains(key) && std::ranges::find(point.fed, key) == point.fed.end())
      point.axes.erase(key);
  }
  return Candidate{.parameters = settings.resolved().dump(),
                   .weight_count = traits.weight_count,
                   .axes = point.axes.dump(),
                   .cohort_key = std::move(traits.cohort_key),
                   .usual_noise = traits.usual_noise};
}

}  // namespace qrace::study
