#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "scheduler/report/digest.hpp"

namespace qrace {

/// Hands `write` a header, then a line for every run with its candidate's parameters, by candidate and instance.
void write_runs_csv(const Digest& digest, const std::function<void(std::string_view)>& write);

}  // namespace qrace
