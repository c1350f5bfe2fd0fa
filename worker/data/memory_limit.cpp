#include "worker/data/memory_limit.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace qrace::data {

std::uint64_t memory_limit(const std::filesystem::path& root) {
  std::uint64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0) limit = std::min<std::uint64_t>(limit, space.rlim_cur);

  // A line is "0::/group" under version 2, and "4:memory:/group" under version 1.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::/");
    if (!is_unified && line.find(":memory:/") == std::string::npos) continue;
    const auto mount = root / (is_unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    for (std::filesystem::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      std::ifstream file(mount / group / (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      if (std::uint64_t bytes = 0; file >> bytes) limit = std::min(limit, bytes);
      if (!group.has_relative_path()) break;
    }
  }
  return limit;
}

}  // namespace qrace::data
