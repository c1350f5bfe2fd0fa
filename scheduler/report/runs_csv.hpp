#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "scheduler/report/digest.hpp"

namespace qrace {

/// `text` as a field of RFC 4180. An apostrophe goes before a text that a spreadsheet would run as a formula.
std::string csv_text(std::string_view text);

/// Hands `write` a header, then a line for every run with its candidate's parameters, by candidate and instance.
void write_runs_csv(const Digest& digest, const std::function<void(std::string_view)>& write);

}  // namespace qrace
