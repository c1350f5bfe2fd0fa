#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Numbers and hints as people read them.
namespace qrace {

/// "16,212"
std::string with_commas(std::uint64_t count);

/// "1 run", "16,212 runs"
std::string counted(std::uint64_t count, std::string_view noun);

/// "90%", "97.5%"
std::string percent(double fraction);

/// "850 kB", "1.2 GB"
std::string in_bytes(double bytes);

/// `text` as a field of RFC 4180. An apostrophe goes before a text that a spreadsheet would run as a formula.
std::string csv_text(std::string_view text);

/// `; did you mean "learning_rate"?`, or nothing when no known word is near.
std::string did_you_mean(std::string_view word, std::span<const std::string> known);

}  // namespace qrace
