#pragma once

#include "common/contest.hpp"
#include "scheduler/cli/command.hpp"

// The keys of [guarantee] and [race] as flags: `rival_quantile` is `--rival-quantile`.
namespace qrace {

void describe_contest_options(po::options_description& options);

struct ContestOptions {
  Contest contest;
  Json settings;  ///< {"guarantee": {…}, "race": {…}}, resolved.
};

/// Reads the flags over `inherited`, a [guarantee] table. Its keys that the flags put out of date are left out.
/// Throws an InputError that names the flag.
ContestOptions read_contest_options(const po::variables_map& options, Json inherited = Json::object());

}  // namespace qrace
