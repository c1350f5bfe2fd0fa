#include "worker/data/memory_limit.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace qrace {
namespace {

TEST(MemoryLimit, IsThatOfTheTightestControlGroup) {
  const auto root = std::filesystem::temp_directory_path() / ("qrace-cgroup-" + std::to_string(getpid()));
  const auto write = [&](const char* file, const char* text) {
    create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  EXPECT_GT(data::memory_limit(root), 1'000'000);
  write("proc/self/cgroup", "0::/slurm/job/step\n");
  write("sys/fs/cgroup/slurm/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/slurm/job/memory.max", "5000\n");
  EXPECT_EQ(data::memory_limit(root), 5000);
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(data::memory_limit(root), 7000);
  remove_all(root);
}

}  // namespace
}  // namespace qrace
