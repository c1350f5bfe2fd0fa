#include <algorithm>
#include <cmath>

#include "common/study/axis.hpp"
#include "common/study/study.hpp"

namespace qrace::study {

std::vector<Group> groups_of(const Study& study) {
  if (!study.groups.empty()) return study.groups;
  return {group_without_reserve(study.config.guarantee, study.candidates.size())};
}

bool groups_fit(const Study& study) {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  for (const Group& group : study.groups) {
    const bool is_sound = group.repeats <= group.size && group.size > 0 && group.size <= group.draws &&
                          group.draws <= group.space && group.places <= kMostCandidates && group.risk > 0 &&
                          group.risk < 1 && group.coin >= 0 && group.coin <= 1 &&
                          (study.config.guarantee.top_share > 0 || group.size == group.space);
    if (!is_sound || group.first < least || group.first > most) return false;
    least = std::uint64_t{group.first} + group.size;
    most = least + group.places;
  }
  return least <= study.candidates.size() && study.candidates.size() <= most;
}

void restore_salts(Study& study) {
  if (study.groups.empty()) return;
  for (std::uint32_t j = 0; j < study.candidates.size(); ++j) {
    study.candidates[j].salt = study.groups[role_of(study.groups, j).group].salt;
  }
}

double confidence_of(const Study& study) {
  const double asked = study.config.guarantee.confidence;
  if (study.groups.size() < 2) return asked;
  double left = 1;
  for (const Group& group : study.groups) left -= group.risk;
  return std::min(asked, std::floor(left * 1e12 + 0.01) / 1e12);  // 0.95 − 0.005 is 0.9449999999999999.
}

std::vector<double> costs_of(const Guarantee& guarantee, std::span<const Candidate> candidates) {
  std::vector<double> costs;
  if (guarantee.cheapest.empty()) return costs;
  for (const Candidate& candidate : candidates) {
    Json cost = Json::parse(candidate.parameters).value(guarantee.cheapest, Json());
    if (!cost.is_number()) cost = Json::parse(candidate.axes).value(guarantee.cheapest, Json());
    if (guarantee.cheapest == "weights" && candidate.weight_count > 0) cost = candidate.weight_count;
    if (!cost.is_number()) {
      throw SettingError(
          "cheapest",
          R"("cheapest" is "{}", and this candidate has no such number: {}. Name a key that is a number )"
          R"(in every block, or "weights" for a built-in family)",
          guarantee.cheapest, candidate.parameters);
    }
    costs.push_back(cost);
  }
  return costs;
}

}  // namespace qrace::study
