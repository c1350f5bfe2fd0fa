#pragma once

#include "common/study/race_config.hpp"
#include "scheduler/cli/command.hpp"

// The keys of [guarantee] and [race] as flags: `rival_quantile` is `--rival-quantile`.
namespace qrace {

void describe_race_options(po::options_description& options);

struct RaceOptions {
  study::RaceConfig config;
  Json settings;  ///< {"guarantee": {…}, "race": {…}}, resolved.
};

/// Reads the flags over `inherited`, a [guarantee] table. Its keys that the flags put out of date are left out.
/// Throws an InputError that names the flag.
RaceOptions read_race_options(const po::variables_map& options, Json inherited = Json::object());

}  // namespace qrace
