#include "scheduler/race/race.hpp"

#include <gtest/gtest.h>

#include "common/random.hpp"

namespace qrace {
namespace {

TEST(Race, CertifiesTheBestOfAPlainField) {
  Race race({}, 48, {});
  while (const auto run = race.next_request()) {
    race.record(*run, 48 - run->candidate + Random(split(run->candidate, run->instance)).uniform());
  }
  EXPECT_EQ(race.summary().status, Status::certified);
  EXPECT_EQ(race.summary().winner, 47U);
  EXPECT_LT(race.summary().runs, 2000U);
}

}  // namespace
}  // namespace qrace
