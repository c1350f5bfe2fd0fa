#include "common/platform/node.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/platform/launcher.hpp"

namespace qrace::platform {
namespace {

bool overlap(const cpu_set_t& first, const cpu_set_t& second) {
  cpu_set_t both;
  CPU_AND(&both, &first, &second);
  return CPU_COUNT(&both) > 0;
}

std::string as_ranges(const cpu_set_t& cores) {
  std::vector<std::string> ranges;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (!CPU_ISSET(core, &cores)) continue;
    const int first = core;
    while (core + 1 < CPU_SETSIZE && CPU_ISSET(core + 1, &cores)) ++core;
    ranges.push_back(first == core ? fmt::format("{}", core) : fmt::format("{}-{}", first, core));
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

cpu_set_t own_affinity() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

Placement find_placement(std::span<const cpu_set_t> affinities, int index) {
  const auto& own = affinities[index];
  const auto shares = [&](const cpu_set_t& other) { return overlap(own, other); };
  const int sharers = std::max<int>(1, std::ranges::count_if(affinities, shares));
  const int earlier = std::ranges::count_if(affinities.first(index), shares);
  const int available = CPU_COUNT(&own);
  int cores = available / sharers + (earlier < available % sharers ? 1 : 0);
  // Where Slurm binds no task, the mask is the whole node's.
  cores = std::min<int>(cores, slurm_cores_per_task().value_or(cores));
  return {host_name(), index, std::max(1, cores), as_ranges(own)};
}

}  // namespace qrace::platform
