#pragma once

#include "scheduler/cli/command.hpp"
#include "scheduler/replay/table.hpp"

// The options that say where a CSV table has its trainings.
namespace qrace {

void describe_table_options(po::options_description& options);
TableFormat read_table_format(const po::variables_map& options);

}  // namespace qrace
