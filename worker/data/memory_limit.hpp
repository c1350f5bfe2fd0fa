#pragma once

#include <cstdint>
#include <filesystem>

namespace qrace::data {

/// The bytes that this process may hold: the least of the machine's memory, the limits of its control groups (which
/// Slurm's --mem and containers set) and `ulimit -v`. Tests give another `root` for /proc and /sys.
std::uint64_t memory_limit(const std::filesystem::path& root = "/");

}  // namespace qrace::data
