#include "common/study/candidate.hpp"

namespace qrace::study {

std::string candidate_name(std::string_view parameters, Seed attempt) {
  // Signs that are hard to mistake for each other. A letter comes first, so no spreadsheet takes a name for a number.
  constexpr std::string_view kSigns = "abcdefghjkmnpqrstvwxyz0123456789";
  constexpr std::size_t kLetters = 22;
  auto bits = split(attempt, parameters);
  std::string name(1, kSigns[bits % kLetters]);
  for (bits /= kLetters; name.size() < 10; bits /= kSigns.size()) name += kSigns[bits % kSigns.size()];
  return name;
}

}  // namespace qrace::study
