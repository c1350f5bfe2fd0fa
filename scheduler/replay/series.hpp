#pragma once

#include <string>
#include <vector>

#include "scheduler/replay/replay.hpp"

namespace qrace {

/// Repeated races on one table.
struct Series {
  study::RaceConfig config;
  ReplayOptions options;
  Truth truth;
  std::vector<Replayed> races;  ///< At least one.
};

Series replay_series(const Table& table, const study::RaceConfig& config, const ReplayOptions& options, Seed seed,
                     std::uint64_t repeats);

/// {"races": […], "summary": {…}}, as docs/rules.md describes it.
Json series_json(const Table& table, const Series& series);

std::string series_text(const Table& table, const Series& series);

}  // namespace qrace
