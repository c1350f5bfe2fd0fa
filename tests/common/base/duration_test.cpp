#include "common/base/duration.hpp"

#include <gtest/gtest.h>

namespace qrace {

TEST(Duration, ReadsUnits) {
  EXPECT_EQ(parse_duration("45s"), 45);
  EXPECT_EQ(parse_duration("90m"), 5400);
  EXPECT_EQ(parse_duration("1.5H"), 5400);
  EXPECT_EQ(parse_duration("1 h 30 min"), 5400);
  EXPECT_EQ(parse_duration("2d"), 172800);
}

TEST(Duration, ReadsSlurmForms) {
  EXPECT_EQ(parse_duration("5:30"), 330);
  EXPECT_EQ(parse_duration("01:05:30"), 3930);
  EXPECT_EQ(parse_duration("1-2"), 93600);
  EXPECT_EQ(parse_duration("1-02:03"), 93780);
  EXPECT_EQ(parse_duration("1-02:03:04"), 93784);
}

TEST(Duration, RefusesTheRest) {
  for (const auto* text : {"", "90", "-5m", "m", "5x", "1h30", "1:2:3:4", "1:", "inf", "1e3s", "5ms"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Duration, PrintsTwoUnitsAtMost) {
  EXPECT_EQ(format_duration(0.254), "0.25 s");
  EXPECT_EQ(format_duration(59.7), "1 min 0 s");
  EXPECT_EQ(format_duration(7830), "2 h 10 min");
  EXPECT_EQ(format_duration(273600), "3 d 4 h");
}

}  // namespace qrace
