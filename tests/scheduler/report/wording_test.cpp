#include "scheduler/report/wording.hpp"

#include <gmock/gmock.h>

#include "scheduler/report/costs.hpp"
#include "scheduler/report/page/candidate_table.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A race of three candidates that the second has won.
Log won_race() {
  Log log{.starts = {{.versions = "qrace 1.2.3 (libraries)"}}};
  log.study.settings = {{"data", {{"loss", "rmse"}}}, {"guarantee", Json::object()}};
  log.study.candidates = {{"first", R"({"epochs":5,"width":8})"},
                          {"second", R"({"epochs":5,"width":16})", 0, R"({"width":16})"},
                          {"third", R"({"epochs":5,"width":32})"}};
  log.standing.summary = {
      .status = Status::certified, .winner = 1, .loss_bound = 0.020101, .floor = 0.020009, .runs = 1204};
  log.standing.candidates = {{.runs = 4, .floor = 0.5, .score = 0.6, .fate = Fate::eliminated},
                             {.runs = 900, .ceiling = 0.020101, .floor = 0.020009, .fate = Fate::eliminated},
                             {.runs = 300, .ceiling = 0.03, .floor = 0.02005, .score = 0.7, .fate = Fate::eliminated}};
  for (std::uint32_t candidate = 0; candidate < 3; ++candidate) {
    for (std::uint32_t i = 0; i < log.standing.candidates[candidate].runs; ++i) {
      log.runs.push_back({.run = {candidate, i}, .loss = (candidate == 1 ? 0.019 : 0.6) + 1e-6 * i});
    }
  }
  log.standing.candidates[1].score = 0.0198;
  return log;
}

/// The winner's instance.
LoggedRun& winners_run(Log& log, std::uint32_t instance) { return log.runs[4 + instance]; }

std::string citation(const Log& log) { return word_verdict(log).citation; }

TEST(FormatLoss, RoundsBoundsOutwardAndNoFurtherThanOneDigit) {
  Random random(1);
  for (int i = 0; i < 5000; ++i) {
    const double near_a_power = 1 + 1e-4 * random.normal();
    const double loss = (i % 2 ? random.normal() : near_a_power) * std::pow(10.0, random.below(60) - 30.0);
    const double above = std::stod(format_loss(loss, Rounding::up));
    const double below = std::stod(format_loss(loss, Rounding::down));
    ASSERT_LE(below, loss);
    ASSERT_GE(above, loss);
    ASSERT_LE(above - below, 1.001e-3 * std::abs(loss));
  }
  EXPECT_EQ(format_loss(0.25, Rounding::up), "0.25");
  EXPECT_EQ(format_loss(-kInfinity, Rounding::down), "-inf");
}

TEST(Wording, ACitationHoldsTheWholeCertificate) {
  EXPECT_EQ(
      citation(won_race()),
      "A qrace 1.2.3 race ended after 1,204 trainings of 3 candidates. The winner was second (width 16). At 95% "
      "confidence, at least 90% of its trainings reach a test loss (rmse) of 0.02011 or less. At the same "
      "confidence, no candidate gets 95% of its trainings below 0.02, which beats the winner's bound by "
      "at most 1%. The bound is about the events that the trainer scored on, which qrace has not seen; others may give "
      "another result. The winner was judged by its 90% loss and its rivals by their 95% loss, so one of them may "
      "have a better 90% loss.");
}

TEST(Wording, ShowsEnoughDigitsForTheToleranceToBeSeen) {
  auto log = won_race();
  log.standing.summary.loss_bound = 0.020208;
  EXPECT_EQ(format_bound(log), "0.020208");
}

TEST(Wording, ARuleWithoutAGuaranteePromisesNothing) {
  auto log = won_race();
  log.study.config.rule = study::Rule::halving;
  log.standing.summary = {.status = Status::uncertified, .winner = 1};
  EXPECT_THAT(citation(log), HasSubstr("with no statistical guarantee"));
  EXPECT_THAT(report_text(log, 3), Not(HasSubstr("confidence")));
}

TEST(Wording, WhereNoneQualifiesTheHolderOfTheBoundIsNoWinner) {
  auto log = won_race();
  log.study.config.guarantee.target_loss = 0.01;
  log.standing.summary.status = Status::none_qualifies;
  EXPECT_TRUE(race_json(log).at("winner").is_null());
  EXPECT_THAT(report_text(log, 3), Not(HasSubstr("winner")));
  EXPECT_EQ(why_it_left(log, 1), "misses the target");
}

TEST(Wording, WarnsWhenEvenTheWinnerFailsTooOftenToCompare) {
  auto log = won_race();
  for (std::uint32_t instance = 0; instance < 45; ++instance) winners_run(log, instance).loss = kInfinity;
  EXPECT_THAT(verdict_text(log), Not(HasSubstr("caution")));
  winners_run(log, 45).loss = kInfinity;
  EXPECT_THAT(verdict_text(log), HasSubstr("caution      5.1% of the winner's"));
}

TEST(Wording, WarnsWhenTheCapHidesTheWinnersLosses) {
  auto log = won_race();
  log.study.config.guarantee = {.criterion = study::Criterion::mean, .loss_cap = 2};
  for (std::uint32_t i = 0; i < 900; ++i) winners_run(log, i).loss = i < 90 ? 2 : 1;
  EXPECT_THAT(verdict_text(log), Not(HasSubstr("caution")));
  winners_run(log, 899).loss = 3;
  EXPECT_THAT(verdict_text(log), HasSubstr("10.1% of the winner's own losses are at or above the loss_cap of 2"));
}

TEST(Wording, SaysHowFailedRunsEnded) {
  auto log = won_race();
  EXPECT_THAT(report_text(log, 3), Not(HasSubstr("failures")));
  log.runs = {{.run = {0, 0}, .ending = protocol::Ending::timed_out},
              {.run = {0, 1}, .ending = protocol::Ending::failed},
              {.run = {0, 9}, .ending = protocol::Ending::diverged}};
  log.notes = {{{0, 1}, "no\x1bmodule"}};
  EXPECT_EQ(word_verdict(log).statements.back().text,
            "2 of 1,204 trainings gave no loss: 1 failed, 1 reached run_timeout. The first note, on instance 1 of "
            "first: no module");
  EXPECT_THAT(report_text(log, 3), HasSubstr("1 reached run_timeout"));
  log.standing.summary.status = Status::none_qualifies;
  EXPECT_THAT(verdict_text(log), HasSubstr("1 reached run_timeout"));
}

TEST(Wording, ACitationTellsTheWinnersBlockFromOthers) {
  auto log = won_race();
  log.study.candidates[0].parameters = R"({"epochs":5,"family":"vpboost","layers":"dense4"})";
  log.study.candidates[1].parameters = R"({"epochs":5,"family":"network","layers":"dense4","width":16})";
  EXPECT_THAT(citation(log), HasSubstr("second (dense4, family network, width 16)"));
}

TEST(TextReport, RanksByCeilingAndShowsWhatDiffers) {
  const auto log = won_race();
  EXPECT_THAT(rank_candidates(log), ElementsAre(1, 2, 0));
  EXPECT_THAT(ranking_text(log, 2), testing::ContainsRegex("second +winner +900 +0.0198 +0.02011 +0 +width 16\n"));
  EXPECT_THAT(ranking_text(log, 2), Not(HasSubstr("first")));
  EXPECT_EQ(why_it_left(log, 0), "cannot beat the bound");
  EXPECT_EQ(why_it_left(log, 2), "could gain too little");
}

TEST(Costs, AreThoseOfTheRulesThemselves) {
  for (const std::uint32_t candidates : {1, 2, 3, 4, 7, 48, 301}) {
    Log log;
    log.study.candidates.resize(candidates);
    for (const auto& cost : other_costs(log)) {
      Race race({.rule = cost.rule}, candidates, {});
      while (const auto run = race.next_request()) race.record(*run, run->candidate);
      EXPECT_EQ(cost.runs, race.summary().runs) << candidates;
    }
  }
}

}  // namespace
}  // namespace qrace
