#include "scheduler/log/growth.hpp"

#include <algorithm>

namespace qrace {
namespace {

HeadStart head_start_of(const Log& log, const Record& change) {
  HeadStart start{.runs = change.body.value("runs", std::vector<std::uint32_t>())};
  const auto rounds = change.body.value("rounds", std::size_t{0});
  const auto& last = log.study.groups.back();
  if (start.runs.size() > log.standing.candidates.size() || start.runs.size() < last.first + last.size ||
      rounds > log.standing.rounds.size()) {
    throw InputError("this log is damaged: its last change does not fit its candidates and rounds");
  }
  for (std::size_t j = 0; j < start.runs.size(); ++j)
    start.last_rounds.push_back(log.standing.candidates[j].last_round);
  start.rounds.assign(log.standing.rounds.begin(), log.standing.rounds.begin() + static_cast<std::ptrdiff_t>(rounds));
  return start;
}

Json changed_terms(const study::Study& was, const study::Study& now) {
  Json terms = Json::object();
  for (const auto& key : free_keys(was.config.guarantee)) {
    const auto before = was.settings.at("guarantee").value(key, Json());
    const auto after = now.settings.at("guarantee").value(key, Json());
    if (before != after) terms[key] = {{"was", before}, {"now", after}};
  }
  return terms;
}

}  // namespace

std::vector<std::string> free_keys(const study::Guarantee& guarantee) {
  if (!guarantee.cheapest.empty()) return {"target_loss", "tight_bound"};
  return {"tolerance", "absolute_tolerance", "target_loss", "tight_bound"};
}

Lineup lineup_of(const Log& log) {
  Lineup lineup{.groups = study::groups_of(log.study),
                .candidates = static_cast<std::uint32_t>(log.study.candidates.size()),
                .costs = study::costs_of(log.study.config.guarantee, log.study.candidates)};
  if (lineup.candidates > study::capacity_of(lineup.groups)) {
    throw InputError("this log is damaged: it has more candidates than its groups have places");
  }
  if (const auto changes = records_of(log, kChangeRecord); !changes.empty()) {
    lineup.head_start = head_start_of(log, *changes.back());
  }
  return lineup;
}

Podium podium_of(const Log& log) {
  const auto& guarantee = log.study.config.guarantee;
  std::vector<Interval> bounds;
  bounds.reserve(log.standing.candidates.size());
  for (const auto& candidate : log.standing.candidates) bounds.push_back({candidate.floor, candidate.ceiling});
  return podium_of(guarantee, bounds, study::costs_of(guarantee, log.study.candidates));
}

bool adopt_study(Log& log, const study::Study& given, study::SpaceChange change) {
  const Json terms = changed_terms(log.study, given);
  const bool changes = !terms.empty() || change.grows();
  if (changes) {
    if (!log.starts.empty()) log.standing = resume_race(log)->standing();
    Record record{.kind = std::string(kChangeRecord)};
    if (change.grows()) {
      auto intake = study::take_extension(log.study, given, std::move(change));
      log.study.groups.push_back(intake.group);
      record.added = std::move(intake.candidates);
    }
    std::vector<std::uint32_t> runs(log.study.candidates.size() + record.added.size());
    std::ranges::transform(log.standing.candidates, runs.begin(), &CandidateStanding::runs);
    record.body = {
        {"terms", terms}, {"candidates", record.added.size()}, {"rounds", log.standing.rounds.size()}, {"runs", runs}};
    add_record(log, std::move(record));
    log.records.back().start = log.starts.size();
  }
  // The log's order of candidates stays, since its runs refer to it.
  study::Study adopted = given;
  adopted.groups = std::move(log.study.groups);
  adopted.candidates = std::move(log.study.candidates);
  study::restore_traits(adopted.candidates, given);
  log.study = std::move(adopted);
  return changes;
}

}  // namespace qrace
