#include <algorithm>
#include <array>

#include "common/base/text.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace {
namespace {

/// Every output shows these, in this order.
constexpr std::array kStatements{
    wording::why_none_qualifies,  //
    wording::front_candidate,     //
    wording::observed,            //
    wording::robust,              //
    wording::competitive,         //
    wording::places,              //
    wording::cheapest,            //
    wording::searched,            //
    wording::changes,             //
    wording::left_out,            //
    wording::new_events,          //
    wording::not_proven,          //
    wording::rivals,              //
    wording::baseline,            //
    wording::failures,            //
    wording::remaining,           //
    wording::how_to_go_on,        //
};

constexpr std::array kCautions{
    wording::looked_better,       //
    wording::baseline_wins,       //
    wording::weak_comparison,     //
    wording::low_cap,             //
    wording::failed_then_passed,  //
    wording::changed_files,       //
    wording::no_randomness,       //
    wording::no_reserve,          //
};

std::string effort_of(const Log& log) {
  return fmt::format("{} of {}", counted(log.standing.summary.runs, "training"),
                     counted(log.study.candidates.size(), "candidate"));
}

std::string headline(const Log& log) {
  const auto effort = effort_of(log);
  const auto confidence = percent(study::confidence_of(log.study));
  const auto* so_far = study::certifies(log.study.config) ? "nothing is certified yet" : "there is no winner yet";
  switch (log.standing.summary.status) {
    case Status::certified:
      return fmt::format("Certified at {} confidence, after {}", confidence, effort);
    case Status::none_qualifies:
      return fmt::format("No {}candidate qualifies, at {} confidence, after {}",
                         log.study.config.guarantee.top_share > 0 ? "raced " : "", confidence, effort);
    case Status::uncertified:
      return fmt::format("Finished without a certificate, after {}", effort);
    case Status::budget:
      return fmt::format("The run budget is spent, after {}: {}", effort, so_far);
    case Status::interrupted:
      return fmt::format("Interrupted after {}: {}", effort, so_far);
    case Status::running:
      break;
  }
  return fmt::format("Running, after {}: {}", effort, so_far);
}

std::string citation(const Log& log, const Verdict& verdict) {
  std::string claims;
  for (const auto& statement : verdict.statements) {
    if (!statement.cited.empty()) claims += ' ' + statement.cited;
  }
  if (claims.empty()) return {};
  for (const auto& caution : verdict.cautions) claims += fmt::format(" Caution: {}.", caution);
  const auto& versions = log.starts.back().versions;
  const auto program = versions.substr(0, versions.find(" ("));
  if (is_final(log.standing.summary.status)) {
    return fmt::format("A {} race ended after {}.{}", program, effort_of(log), claims);
  }
  return fmt::format("An unfinished {} race has certified nothing after {}.{}", program, effort_of(log), claims);
}

}  // namespace

wording::Facts::Facts(const Log& race_log)
    : log(race_log),
      guarantee(log.study.config.guarantee),
      summary(log.standing.summary),
      front(front_runner(log)),
      losses(counted_losses(log)),
      relations(relate(log, losses)) {}

bool has_bound(const Log& log) {
  const auto& summary = log.standing.summary;
  return study::certifies(log.study.config) && summary.status != Status::none_qualifies && summary.winner &&
         summary.loss_bound < kInfinity;
}

std::optional<std::uint32_t> front_runner(const Log& log) {
  const auto& summary = log.standing.summary;
  if (summary.status == Status::none_qualifies) return {};
  if (is_final(summary.status) || has_bound(log) || !summary.winner) return summary.winner;
  const auto& candidates = log.standing.candidates;
  const auto best = std::ranges::min_element(candidates, {}, [](const CandidateStanding& candidate) {
    return std::tuple(candidate.runs == 0, candidate.fate == Fate::eliminated, candidate.score);
  });
  return static_cast<std::uint32_t>(best - candidates.begin());
}

std::string_view front_title(const Log& log) {
  return is_final(log.standing.summary.status) && front_runner(log) ? "winner" : "leader";
}

std::string sampling_caveat(const Log& log) {
  const auto plural = values_name(log.study.config.guarantee);
  if (log.study.config.rule == study::Rule::exhaustive) return fmt::format("Observed {} prove nothing.", plural);
  return fmt::format("The race chose how often to train each, so observed {} rank roughly and prove nothing.", plural);
}

std::vector<Statement> Verdict::lines() const {
  auto all = statements;
  for (const auto& caution : cautions) all.push_back({"caution", caution});
  return all;
}

Verdict word_verdict(const Log& log) {
  const wording::Facts facts(log);
  Verdict verdict{headline(log)};
  for (const auto part : kStatements) {
    if (auto statement = part(facts)) verdict.statements.push_back(std::move(*statement));
  }
  for (const auto part : kCautions) {
    if (auto caution = part(facts)) verdict.cautions.push_back(std::move(*caution));
  }
  verdict.citation = citation(log, verdict);
  return verdict;
}

}  // namespace qrace
