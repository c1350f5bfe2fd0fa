#include "scheduler/race/audit.hpp"

#include <gmock/gmock.h>

#include "tests/scheduler/race/tables.hpp"

namespace qrace::tables {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

struct Claim {
  study::Guarantee terms;
  Table table = one_among(6, {1, 1.1, 1.2}, {2, 3});
  Standing standing = run_in_order(table, {terms});
  std::vector<std::vector<double>> losses = counted_in(standing, table);

  std::vector<std::string> findings() const { return audit(terms, new_lineup({terms}, 6), losses, standing).findings; }
};

template <class Change>
std::vector<std::string> findings_after(Change change, const study::Guarantee& terms = {}) {
  Claim claim{terms};
  EXPECT_THAT(claim.findings(), IsEmpty());
  change(claim);
  return claim.findings();
}

auto finds(const char* words) { return Contains(HasSubstr(words)); }

TEST(Audit, FindsAFalseSummary) {
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.summary.loss_bound = 1.1; }), finds("claimed bound"));
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.summary.floor = 2; }), finds("claimed floor"));
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.summary.winner = 99; }), finds("claimed winner"));
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.summary.status = Status::none_qualifies; }), finds("status"));
  EXPECT_THAT(findings_after([](Claim& c) { c.terms.target_loss = 1; }), finds("status"));
}

TEST(Audit, FindsARivalThatWasNotRuledOut) {
  EXPECT_THAT(findings_after([](Claim& c) { c.losses[3].resize(1); }), finds("candidate 3 has a floor of -inf"));
}

TEST(Audit, FindsTablesThatAreTooBoldOrMalformed) {
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.ranks.floor[1] = 1; }), finds("risk an error"));
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.ranks.ceiling[30] = 1; }), finds("risk an error"));
  EXPECT_THAT(findings_after([](Claim& c) { c.terms.confidence = 0.999; }), finds("risk an error"));
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.ranks.floor[1] = 2; }), finds("rank 2 among 1"));
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.ranks = {}; }), finds("end before"));
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.ranks.floor.pop_back(); }), finds("differ in length"));
}

TEST(Audit, AcceptsValidTablesThatNoReleaseMakes) {
  RankTables ranks{std::vector<std::uint32_t>(61), std::vector<std::uint32_t>(61)};
  ranks.floor[2] = 2;
  ranks.ceiling[60] = 1;
  const std::vector<std::vector<double>> losses{{4, 5}, std::vector(60, 1.0)};
  const auto result =
      audit({}, new_lineup({}, 2), losses, {.summary = {Status::certified, 1, 1, 1, 62}, .ranks = ranks});
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_NEAR(result.error_probability, 2 * std::pow(0.9, 60) + 0.05 * 0.05, 1e-15);
}

TEST(Audit, ChecksTheMean) {
  const study::Guarantee mean{.criterion = study::Criterion::mean, .tolerance = 0.1, .loss_cap = 3};
  EXPECT_THAT(findings_after([](Claim& c) { c.standing.summary.loss_bound -= 1e-6; }, mean), finds("claimed bound"));
  EXPECT_THAT(findings_after([](Claim& c) { c.losses[0][0] = 3; }, mean), finds("claimed bound"));
  EXPECT_THAT(findings_after([](Claim& c) { c.losses[0][0] = -1; }, mean), finds("negative"));
}

}  // namespace
}  // namespace qrace::tables
