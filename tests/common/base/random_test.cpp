#include "common/base/random.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

namespace qrace {

// Logs store seeds, so these values hold for ever.
TEST(Random, NeverChanges) {
  EXPECT_EQ(Random(0).bits(), 0xe220a8397b1dcdaf);  // SplitMix64's published first output.
  EXPECT_EQ(split(1, 2), 0xb95f66d327e8d78U);
  EXPECT_EQ(split(1, "qrace"), 0x5761c5ff9527c37fU);
}

TEST(Random, NearbyPartsOfNearbySeedsDiffer) {
  std::set<Seed> seeds;
  for (Seed seed = 0; seed < 200; ++seed) {
    for (std::uint64_t part = 0; part < 200; ++part) seeds.insert(split(seed, part));
  }
  EXPECT_EQ(seeds.size(), 200 * 200);
}

TEST(Random, SamplesEveryItemAlike) {
  Random random(1);
  std::array<int, 10> chosen{};
  for (int draw = 0; draw < 10000; ++draw) {
    std::array<int, 10> items{};
    std::iota(items.begin(), items.end(), 0);
    random.sample_to_front(std::span<int>(items), 3);
    for (int i = 0; i < 3; ++i) ++chosen[items[i]];
  }
  for (const int count : chosen) EXPECT_NEAR(count, 3000, 200);
}

}  // namespace qrace
