#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/report/box.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace::wording {
namespace {

constexpr std::size_t kMostNamed = 3;

double median_of(const Facts& facts, std::uint32_t candidate) { return sample_quantile(facts.losses[candidate], 0.5); }

/// The rivals in this relation, the best first.
std::vector<std::uint32_t> those(const Facts& facts, Relation relation) {
  std::vector<std::pair<double, std::uint32_t>> ranked;
  for (std::uint32_t candidate = 0; candidate < facts.relations.size(); ++candidate) {
    if (facts.relations[candidate] != relation) continue;
    const bool by_median = relation == Relation::often_better;
    ranked.emplace_back(by_median ? median_of(facts, candidate) : facts.log.standing.candidates[candidate].score,
                        candidate);
  }
  std::ranges::sort(ranked);
  std::vector<std::uint32_t> candidates(ranked.size());
  std::ranges::transform(ranked, candidates.begin(), [](const auto& entry) { return entry.second; });
  return candidates;
}

/// "a, b, c and 4 more"
std::string named(const Facts& facts, std::span<const std::uint32_t> candidates) {
  std::vector<std::string_view> names;
  for (const auto candidate : candidates.first(std::min(candidates.size(), kMostNamed))) {
    names.push_back(facts.log.study.candidates[candidate].name);
  }
  const auto rest = candidates.size() - names.size();
  return fmt::format("{}{}", fmt::join(names, ", "), rest > 0 ? fmt::format(" and {} more", with_commas(rest)) : "");
}

}  // namespace

MaybeStatement rivals(const Facts& facts) {
  if (facts.summary.status != Status::certified) return {};
  std::vector<std::string> groups;
  for (const auto& [relation, words] :
       {std::pair(Relation::better, "looked better"), std::pair(Relation::tied, "tied with the winner"),
        std::pair(Relation::often_better, "had a better median but a worse tail")}) {
    const auto group = those(facts, relation);
    if (!group.empty())
      groups.push_back(fmt::format("{} {} ({})", with_commas(group.size()), words, named(facts, group)));
  }
  if (const auto worse = std::ranges::count(facts.relations, Relation::worse); worse > 0) {
    groups.push_back(fmt::format("{} looked worse", with_commas(worse)));
  }
  if (groups.empty()) return {};
  return Statement{"rivals", fmt::format("in the trainings seen, {}", fmt::join(groups, "; "))};
}

/// A rival that fails now and then is ruled out however good its other trainings are, which its user should know.
MaybeCaution looked_better(const Facts& facts) {
  if (facts.summary.status != Status::certified) return {};
  const auto& guarantee = facts.guarantee;
  const auto& standings = facts.log.standing.candidates;
  const auto winner = *facts.front;
  const auto sentence = [&](std::uint32_t rival, std::string_view where, const std::string& measure, double its,
                            double winners) {
    const auto& name = facts.log.study.candidates[rival].name;
    return fmt::format(
        "{} looked better than the winner{}, with a {} of {} in {} against {}. `qrace compare` can test which is "
        "better",
        name, where, measure, format_score(guarantee, its), counted(standings[rival].runs, "training"),
        format_score(guarantee, winners));
  };
  if (const auto better = those(facts, Relation::better); !better.empty()) {
    return sentence(better[0], "", criterion_name(guarantee), standings[better[0]].score, standings[winner].score);
  }
  const auto unsteady = those(facts, Relation::often_better);
  if (unsteady.empty()) return {};
  const double its = median_of(facts, unsteady[0]);
  const double winners = median_of(facts, winner);
  if (far_above(its - guarantee.ideal) > winners - guarantee.ideal) return {};
  return sentence(unsteady[0], " in most trainings", fmt::format("median {}", value_name(guarantee)), its, winners);
}

}  // namespace qrace::wording
