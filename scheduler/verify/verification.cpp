#include "scheduler/verify/verification.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/text.hpp"
#include "scheduler/confirmation/confirmation.hpp"
#include "scheduler/log/failures.hpp"
#include "scheduler/log/growth.hpp"
#include "scheduler/log/log_file.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/verify/copies.hpp"

namespace qrace {
namespace {

using Findings = std::vector<std::string>;
using Losses = std::vector<std::vector<double>>;

/// Names are tried in turn when they clash, and this many clashes in a row never happen.
constexpr Seed kNameAttempts = 4;

/// Makes one finding of all the cases of a fault: the first, and how many more there are.
class Tally {
 public:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    if (count_++ == 0) first_ = fmt::format(format, std::forward<Args>(args)...);
  }

  void report(Findings& findings) const {
    if (count_ == 0) return;
    findings.push_back(count_ == 1 ? first_ : fmt::format("{} (and {} more like it)", first_, with_commas(count_ - 1)));
  }

 private:
  std::uint64_t count_ = 0;
  std::string first_;
};

void check_names(const study::Study& study, Findings& findings) {
  Tally names;
  for (const auto& candidate : study.candidates) {
    Seed attempt = 0;
    while (attempt < kNameAttempts && study::candidate_name(candidate.parameters, attempt) != candidate.name) ++attempt;
    if (attempt == kNameAttempts) names.add("the name {} is not that of its parameters", candidate.name);
  }
  names.report(findings);
}

/// A group's salt fixes its coins and its seeds, so it must follow from what was chosen before any loss.
void check_salts(const Log& log, Findings& findings) {
  const auto& study = log.study;
  for (std::size_t number = log.format == 1 ? 1 : 0; number < study.groups.size(); ++number) {
    const study::Group& group = study.groups[number];
    const auto members = std::span(study.candidates).subspan(group.first, group.size);
    if (group.salt == study::salt_of(study.seed, study.config.guarantee, number, members)) continue;
    findings.push_back(
        fmt::format("the salt of group {} is not that of the seed, the quantiles and its candidates", number));
  }
}

void check_runs(const Log& log, Findings& findings) {
  Tally seeds;
  Tally endings;
  for (const auto& run : log.runs) {
    const auto& candidate = log.study.candidates[run.run.candidate];
    if (const auto seed = seed_of(log, run.run); seed != run.seed) {
      seeds.add("instance {} of {} has the seed {}, and the study gives {}", run.run.instance, candidate.name, run.seed,
                seed);
    }
    if (run.ending == protocol::Ending::trained ? !std::isfinite(run.loss) : run.loss != kInfinity) {
      endings.add("instance {} of {} ended as \"{}\" with a loss of {}", run.run.instance, candidate.name,
                  name_of(run.ending), run.loss);
    }
  }
  seeds.report(findings);
  endings.report(findings);
}

/// Each candidate's own numbers, which depend on more of the losses than the certificate does.
void check_candidates(const Log& log, const Losses& losses, std::span<const Interval> bounds, Findings& findings) {
  const auto& guarantee = log.study.config.guarantee;
  Tally numbers;
  Tally fates;
  for (std::uint32_t index = 0; index < bounds.size(); ++index) {
    const auto& name = log.study.candidates[index].name;
    const auto& logged = log.standing.candidates[index];
    const auto compare = [&](std::string_view what, double claimed, double found) {
      if (agree(guarantee, claimed, found)) return;
      numbers.add("the {} of {} is logged as {}, and its losses give {}", what, name, claimed, found);
    };
    compare("ceiling", logged.ceiling, bounds[index].ceiling);
    compare("floor", logged.floor, bounds[index].floor);
    compare("score", logged.score, score(guarantee, losses[index]));
    if (logged.fate == Fate::eliminated && !settled(guarantee, logged.floor, log.standing.summary.loss_bound)) {
      fates.add("{} is logged as eliminated, and its floor does not rule it out", name);
    }
  }
  numbers.report(findings);
  fates.report(findings);
}

/// The audit refuses an ending that is not earned. This refuses the statuses that it lets pass.
void check_status(const Log& log, Findings& findings) {
  const auto& [summary, candidates, rounds, ranks, more_ranks] = log.standing;
  const auto& guarantee = log.study.config.guarantee;
  const auto refuse = [&](std::string_view reason) {
    findings.push_back(fmt::format("the status is \"{}\", but {}", name_of(summary.status), reason));
  };
  const std::uint32_t survivors =
      candidates.size() - std::ranges::count(candidates, Fate::eliminated, &CandidateStanding::fate);
  const bool between_rounds = !rounds.empty() && rounds.back().summary.runs == summary.runs;
  const bool winner_alone = !guarantee.tight_bound && survivors == 1 && podium_of(log).open == Question::none;
  const bool may_train = std::ranges::max(candidates, {}, &CandidateStanding::runs).runs < study::kMostInstances;
  const bool awaits_proposals = candidates.size() < study::capacity_of(study::groups_of(log.study));
  // A start may be stopped after its last run, before the checks of its failures.
  const bool awaits_checks = summary.status == Status::interrupted;
  const auto budget = log.starts.back().max_runs;
  if (summary.status == Status::uncertified) {
    refuse("the study's rule certifies");
  } else if (!is_final(summary.status) && !awaits_checks && !awaits_proposals &&
             (survivors == 0 || (winner_alone && between_rounds))) {
    refuse("the race has ended");
  } else if (summary.status == Status::budget && may_train && (budget == 0 || summary.runs < budget)) {
    refuse("no budget is spent");
  }
  if (summary.survivors != survivors || summary.rounds != rounds.size()) {
    findings.push_back(fmt::format("the certificate counts {} and {}, and the log has {} and {}",
                                   counted(summary.survivors, "survivor"), counted(summary.rounds, "round"), survivors,
                                   rounds.size()));
  }
}

/// Bounds only close in, from round to round and on to the certificate, and only when runs are counted. A change
/// to the race may add candidates that have no floor yet.
void check_rounds(const Log& log, Findings& findings) {
  const Standing& standing = log.standing;
  std::set<std::size_t> changed_after;
  for (const Record* record : records_of(log, kChangeRecord)) changed_after.insert(record->body.value("rounds", 0U));
  Tally faults;
  for (std::size_t round = 1; round <= standing.rounds.size(); ++round) {
    const bool is_last = round == standing.rounds.size();
    const Summary& now = standing.rounds[round - 1].summary;
    const Summary& next = is_last ? standing.summary : standing.rounds[round].summary;
    const bool follows = now.runs == next.runs
                             ? now.loss_bound == next.loss_bound && now.floor == next.floor
                             : now.runs < next.runs && now.loss_bound >= next.loss_bound && now.floor <= next.floor;
    if (follows || changed_after.contains(round)) continue;
    faults.add("round {} has the bound {} and the floor {} after {}, which cannot lead to {} and {} after {} in {}",
               round, now.loss_bound, now.floor, counted(now.runs, "run"), next.loss_bound, next.floor,
               with_commas(next.runs), is_last ? "the certificate" : "the next");
  }
  faults.report(findings);
}

/// Halving and exhaustive repeats are fixed procedures, so they can simply be followed again.
void check_by_replay(const Log& log, Findings& findings) {
  const auto found = resume_race(log)->standing();
  const auto& claim = log.standing.summary;
  // A start may be stopped after the last run, while its failures are checked.
  if (claim.status != Status::interrupted && claim.status != found.summary.status) {
    findings.push_back(fmt::format(R"(the status is "{}", and the losses give "{}")", name_of(claim.status),
                                   name_of(found.summary.status)));
  }
  if (claim.winner != found.summary.winner)
    findings.emplace_back("the claimed winner is not the one that the losses give");
  if (claim.runs != found.summary.runs) {
    findings.push_back(fmt::format("the race claims {} runs, and its rule counts {}", claim.runs, found.summary.runs));
  }
  if (claim.loss_bound != kInfinity || claim.floor != -kInfinity) {
    findings.emplace_back("the log claims a bound, and the study's rule proves none");
  }
  Tally scores;
  for (std::size_t index = 0; index < found.candidates.size(); ++index) {
    const double logged = log.standing.candidates[index].score;
    if (agree(log.study.config.guarantee, logged, found.candidates[index].score)) continue;
    scores.add("the score of {} is logged as {}, and its losses give {}", log.study.candidates[index].name, logged,
               found.candidates[index].score);
  }
  scores.report(findings);
}

}  // namespace

Verification verify(Log log) {
  Verification result{.findings = compare_with_text(log.study)};
  auto& findings = result.findings;
  check_names(log.study, findings);
  check_salts(log, findings);
  check_runs(log, findings);
  std::ranges::move(check_confirmations(log), std::back_inserter(findings));
  check_rounds(log, findings);
  if (study::certifies(log.study.config)) {
    const auto doubts = doubts_of(log);
    auto losses = counted_losses(log);
    for (auto& series : losses) std::ranges::transform(series, series.begin(), as_loss);
    result.audit = audit(log.study.config.guarantee, lineup_of(log), losses, log.standing, doubts);
    for (const auto run : doubts.intervals) losses[run.candidate][run.instance] = kInfinity;  // As scores read it.
    findings.insert(findings.end(), result.audit->findings.begin(), result.audit->findings.end());
    check_candidates(log, losses, result.audit->bounds, findings);
    check_status(log, findings);
  } else {
    check_by_replay(log, findings);
  }
  result.log = std::move(log);
  return result;
}

Verification verify_file(const std::filesystem::path& file) {
  try {
    auto result = verify(read_log(file));
    std::ranges::move(compare_copies(file), std::back_inserter(result.findings));
    return result;
  } catch (const DamagedLog& error) {
    return {.findings = {error.what()}};
  }
}

}  // namespace qrace
