#include "scheduler/report/plot/markup.hpp"

#include <fmt/format.h>

#include <vector>

namespace qrace {

std::string escaped(std::string_view text) {
  constexpr std::string_view kMarkup = "&<>\"'";
  std::string safe;
  for (const char sign : text) {
    if (kMarkup.find(sign) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(sign));
    } else {
      // XML has no way to write the other control characters.
      safe += static_cast<unsigned char>(sign) < ' ' && sign != '\n' && sign != '\t' ? ' ' : sign;
    }
  }
  return safe;
}

std::string shortened(std::string_view text, std::size_t characters) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0xc0) != 0x80) starts.push_back(i);
  }
  if (starts.size() <= characters) return std::string(text);
  return fmt::format("{}…{}", text.substr(0, starts[(characters - 1) / 2]),
                     text.substr(starts[starts.size() - characters / 2]));
}

}  // namespace qrace
