#include "scheduler/cli/command.hpp"

namespace qrace {

void print_json(const Json& result) { fmt::print("{}\n", result.dump(2, ' ', false, Json::error_handler_t::replace)); }

}  // namespace qrace
