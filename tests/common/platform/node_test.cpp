#include "common/platform/node.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <vector>

namespace qrace {
namespace {

cpu_set_t cores(std::initializer_list<int> numbers) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int number : numbers) CPU_SET(number, &set);
  return set;
}

std::vector<int> shares(const std::vector<cpu_set_t>& affinities) {
  unsetenv("SLURM_CPUS_PER_TASK");
  std::vector<int> result(affinities.size());
  for (int index = 0; int& share : result) share = platform::find_placement(affinities, index++).cores;
  return result;
}

}  // namespace

TEST(Placement, BoundWorkersKeepTheirCores) { EXPECT_EQ(shares({cores({0, 1}), cores({2})}), (std::vector{2, 1})); }

TEST(Placement, UnboundWorkersShareEveryCore) {
  const auto all = cores({0, 1, 2, 3, 4});
  EXPECT_EQ(shares({all, all}), (std::vector{3, 2}));
}

TEST(Placement, OversubscribedWorkersGetOne) { EXPECT_EQ(shares({cores({0}), cores({0})}), (std::vector{1, 1})); }

TEST(Placement, SlurmCapsTheShare) {
  setenv("SLURM_CPUS_PER_TASK", "2", 1);
  const auto placement = platform::find_placement(std::vector{cores({0, 1, 2, 3, 8})}, 0);
  unsetenv("SLURM_CPUS_PER_TASK");
  EXPECT_EQ(placement.cores, 2);
  EXPECT_EQ(placement.affinity, "0-3,8");
}

}  // namespace qrace
