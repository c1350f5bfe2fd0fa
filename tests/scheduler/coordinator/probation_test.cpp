#include "scheduler/coordinator/probation.hpp"

#include <gtest/gtest.h>

namespace qrace {
namespace {

std::vector<Finished> ended(RunId run, Ending ending) { return {{1, {run, {.ending = ending}}}}; }

class Probations : public testing::Test {
 public:
  std::unique_ptr<Channel> channel = make_thread_channels().first;
  Crew idle{*channel, 1, 1};
};

}  // namespace

TEST_F(Probations, HoldFailuresUntilARunWorks) {
  Probation probation(1000, false);
  EXPECT_FALSE(probation.next_probe(idle));
  // Crashes arrive first, and however many do, they decide nothing.
  for (std::uint32_t candidate = 0; candidate < 200; ++candidate) {
    EXPECT_TRUE(probation.admit(ended({candidate, 0}, Ending::failed)).empty());
  }
  EXPECT_FALSE(probation.verdict());
  EXPECT_EQ(probation.admit(ended(probation.next_probe(idle).value(), Ending::diverged)).size(), 201);
  EXPECT_EQ(probation.admit(ended({0, 1}, Ending::failed)).size(), 1);
  EXPECT_FALSE(probation.next_probe(idle));
}

TEST_F(Probations, CondemnATrainerThatFailsEveryProbe) {
  for (const std::uint32_t candidates : {1, 5, 17, 100000}) {
    Probation probation(candidates, false);
    probation.admit(ended({0, 0}, Ending::failed));
    while (const auto probe = probation.next_probe(idle)) {
      ASSERT_FALSE(probation.verdict());
      ASSERT_LT(probe->candidate, candidates);
      probation.admit(ended(*probe, Ending::failed));
    }
    EXPECT_TRUE(probation.verdict());
  }
}

}  // namespace qrace
