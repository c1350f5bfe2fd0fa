#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "common/base/text.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace::wording {
namespace {

constexpr std::size_t kLongestNote = 300;

/// The end of a note, where a program says why it stops, without what would steer a terminal.
std::string excerpt(std::string note) {
  std::ranges::replace_if(note, [](unsigned char byte) { return std::iscntrl(byte); }, ' ');
  if (note.size() <= kLongestNote) return note;
  const auto word = note.find(' ', note.size() - kLongestNote);
  return word == std::string::npos ? note : "…" + note.substr(word);
}

}  // namespace

MaybeStatement failures(const Facts& facts) {
  const auto& log = facts.log;
  std::array<std::uint64_t, protocol::kEndingNames.size()> endings{};
  for (const auto& run : log.runs) endings[static_cast<int>(run.ending)] += is_counted(log, run);
  std::uint64_t total = 0;
  std::vector<std::string> ways;
  for (const auto& [ending, words] :
       {std::pair(protocol::Ending::diverged, "diverged"), std::pair(protocol::Ending::failed, "failed"),
        std::pair(protocol::Ending::timed_out, "reached run_timeout")}) {
    const auto count = endings[static_cast<int>(ending)];
    total += count;
    if (count > 0) ways.push_back(fmt::format("{} {}", with_commas(count), words));
  }
  if (total == 0) return {};
  auto text = fmt::format("{} of {} gave no {}: {}", with_commas(total), counted(facts.summary.runs, "training"),
                          value_name(facts.guarantee), fmt::join(ways, ", "));
  // The least run, and not the first to arrive, so that the verdict is the same on any ranks.
  const auto is_failure = [&](RunId run) {
    const auto& losses = facts.losses.at(run.candidate);
    return run.instance < losses.size() && losses[run.instance] == kInfinity;
  };
  const auto first = std::ranges::min_element(
      log.notes, {}, [&](const Note& one) { return std::pair(!is_failure(one.run), one.run); });
  if (first != log.notes.end() && is_failure(first->run)) {
    const auto& note = *first;
    text += fmt::format(". The first note, on instance {} of {}: {}", note.run.instance,
                        log.study.candidates.at(note.run.candidate).name, excerpt(note.text));
  }
  return Statement{"failures", text};
}

}  // namespace qrace::wording
