// What the verdict says of real races, held against their tables.
#include <gmock/gmock.h>

#include <regex>

#include "scheduler/race/verdict.hpp"
#include "scheduler/report/text_report.hpp"
#include "scheduler/report/wording.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

Log race_log(const Table& table, const study::RaceConfig& config, Seed seed, std::uint64_t budget = 0) {
  Log log{.starts = {{.max_runs = budget, .versions = "qrace 1"}}};
  log.study.config = config;
  log.study.settings = {{"data", nullptr}, {"guarantee", Json::object()}};
  for (std::size_t i = 0; i < table.losses.size(); ++i) {
    log.study.candidates.push_back({fmt::format("c{}", i), fmt::format(R"({{"width":{}}})", i)});
  }
  const auto race = resume_race(log);
  Random random(seed);
  while (const auto run = race->next_request()) {
    const auto& rows = table.losses[run->candidate];
    log.runs.push_back({.run = *run, .loss = rows[random.below(rows.size())]});
    race->record(*run, log.runs.back().loss);
  }
  log.standing = race->standing();
  return log;
}

/// 200 rows that rise evenly from `least` by `width`.
std::vector<double> even(double least, double width) {
  std::vector<double> rows(200);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = least + width * i / rows.size();
  return rows;
}

std::optional<double> number_after(const std::string& text, const std::string& words) {
  std::smatch match;
  if (!std::regex_search(text, match, std::regex(words + R"( (-?[\d.]*\d(e[-+]\d+)?))"))) return {};
  return std::stod(match[1]);
}

/// Whether the numbers of the citation, read as a person would read them, are true of the table.
bool citation_is_true(const Log& log, const Table& table) {
  const auto& guarantee = log.study.config.guarantee;
  const auto citation = word_verdict(log).citation;
  bool holds = true;
  if (const auto bound = number_after(citation, "reach a (?:loss|score) of")) {
    holds = sample_quantile(table.losses[*front_runner(log)], 0.9) <= study::oriented(guarantee, *bound);
  }
  if (const auto floor = number_after(citation, "of its trainings (?:below|above)")) {
    for (const auto& rows : table.losses) holds &= sample_quantile(rows, 0.95) >= study::oriented(guarantee, *floor);
  }
  return holds;
}

TEST(Claims, OfEveryStatusAgreeWithTheRankingAndHoldOfTheTable) {
  constexpr int kRaces = 120;
  int untrue = 0;
  std::map<Status, int> seen;
  for (Seed seed = 0; seed < kRaces; ++seed) {
    study::RaceConfig config;
    if (seed % 2) config.guarantee.direction = study::Direction::maximize;
    if (seed % 10 == 3) config.rule = study::Rule::halving;
    if (seed % 10 == 4) config.guarantee.target_loss = -10;
    const auto table = tables::mixed(seed, 5);
    const auto log = race_log(table, config, seed, std::array{0, 30, 150}[seed % 3]);
    const auto status = log.standing.summary.status;
    const auto json = race_json(log);
    const auto ranking = ranking_json(log, 5);
    const auto text = report_text(log, 5);
    ++seen[status];
    untrue += !citation_is_true(log, table);

    EXPECT_EQ(text.starts_with("Certified"), status == Status::certified);
    EXPECT_EQ(number_after(json["citation"], "reach a (?:loss|score) of").has_value(), has_bound(log));
    if (status == Status::none_qualifies) continue;
    EXPECT_EQ(ranking[0]["name"], json["winner"]);
    if (status != Status::budget || !study::certifies(config)) continue;
    EXPECT_THAT(text, HasSubstr("nothing is certified yet"));
    EXPECT_THAT(text, HasSubstr("--max-runs"));
    EXPECT_THAT(text, Not(testing::ContainsRegex("winner|certificate")));
  }
  EXPECT_EQ(seen.size(), 4);
  EXPECT_LE(untrue, 0.05 * kRaces);
}

TEST(Claims, NameARivalThatIsFarBetterWhenItDoesNotFail) {
  auto flaky = even(0.1, 0.01);
  std::fill_n(flaky.begin(), 16, kInfinity);
  int lost = 0;
  for (Seed seed = 0; seed < 20; ++seed) {
    const auto log = race_log({.losses = {flaky, even(1, 0.1)}}, {}, seed);
    if (log.standing.summary.winner != 1 || log.standing.candidates[0].runs < 20) continue;
    ++lost;
    const auto verdict = word_verdict(log);
    EXPECT_THAT(verdict.cautions, Contains(HasSubstr("c0 looked better")));
    EXPECT_THAT(verdict.citation, HasSubstr("Caution: c0 looked better"));
    EXPECT_EQ(race_json(log)["cautions"], Json(verdict.cautions));
  }
  EXPECT_GT(lost, 5);
}

TEST(Claims, TellATwinOfTheWinnerFromAWorseRival) {
  int tied = 0;
  for (Seed seed = 0; seed < 20; ++seed) {
    const auto log = race_log({.losses = {even(1, 0.3), even(1, 0.3), even(1.4, 0.3)}}, {}, seed);
    const auto ranking = ranking_json(log, 3);
    tied += ranking[1]["relation"] == "tied";
    EXPECT_EQ(ranking[2]["relation"], "worse");
  }
  EXPECT_GE(tied, 16);
}

}  // namespace
}  // namespace qrace
