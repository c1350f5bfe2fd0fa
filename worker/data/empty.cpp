#include "worker/data/empty.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "worker/data/location.hpp"

namespace qrace::data {
namespace {

constexpr std::size_t kFew = 5;
constexpr double kOrdinaryShare = 0.05;
constexpr double kOrdinaryStretch = 0.01;
constexpr double kLeastChance = 1e-6;

/// Counts among the events that are read.
struct Tally {
  std::size_t events = 0;
  std::size_t empty = 0;
  std::size_t first = 0;    ///< The first empty one, in the file's numbering.
  std::size_t longest = 0;  ///< The most empty ones in a row,
  std::size_t last = 0;     ///< and where those end.
  bool is_at_end = false;
};

template <class IsEmpty>
Tally count_empty(std::size_t events, const Selection& selection, const IsEmpty& is_empty) {
  Tally tally;
  std::size_t stretch = 0;
  for (std::size_t event = 0; event < events; ++event) {
    if (!selection.has(event)) continue;
    ++tally.events;
    stretch = is_empty(event) ? stretch + 1 : 0;
    if (stretch == 0) continue;
    if (tally.empty++ == 0) tally.first = event;
    if (stretch < tally.longest) continue;
    tally.longest = stretch;
    tally.last = event;
  }
  tally.is_at_end = stretch == tally.longest;
  return tally;
}

double share(std::size_t count, const Tally& tally) { return 1.0 * count / tally.events; }

/// `ordinary` is the limit for a spec that declares none.
bool are_too_many(std::size_t count, const Tally& tally, const Selection& selection, double ordinary) {
  const auto& declared = selection.spec.max_empty_events;
  return count > 0 && (declared ? share(count, tally) > *declared : count > ordinary);
}

std::string cure(std::size_t count, const Tally& tally, const Selection& selection) {
  return fmt::format(
      "If they were never written, as when a writer is cut short, write the file again; if they are "
      "meant, {} {}",
      selection.cure_of_empty, std::ceil(100 * share(count, tally)) / 100);
}

/// The chance of so long a stretch, were its events as often empty as the others.
double chance_of_longest(const Tally& tally) {
  const double rate = (tally.empty - tally.longest + 1.0) / (tally.events - tally.longest + 2.0);
  return tally.events * std::pow(rate, tally.longest);
}

}  // namespace

void check_written(const Column& column, std::span<const Content> contents, const Selection& selection) {
  const auto count = [&](Content content) {
    return count_empty(contents.size(), selection, [&](std::size_t event) { return contents[event] == content; });
  };
  if (const auto filled = count(Content::own_fill); are_too_many(filled.empty, filled, selection, 0)) {
    throw InputError("{} holds nothing but its fill value in {} of {}, first at event {}. {}", column.label(),
                     with_commas(filled.empty), counted(filled.events, "event"), filled.first,
                     cure(filled.empty, filled, selection));
  }

  const auto zeros = count(Content::zeros);
  const double ordinary = std::max<double>(kFew, zeros.is_at_end ? 0 : kOrdinaryStretch * zeros.events);
  if (!are_too_many(zeros.longest, zeros, selection, ordinary) || chance_of_longest(zeros) > kLeastChance) return;
  // Files are often sorted by class, and a column may be 0 throughout.
  const bool is_label =
      column.key() == "target" && classifies(selection.spec.loss) && product(column.array().dimensions()) == 1;
  if ((is_label || zeros.longest == zeros.events) && !lacks_chunks(column.array().dataset())) return;
  throw InputError("{} is all zeros for {} in a row, of {}, up to event {}. {}", column.label(),
                   counted(zeros.longest, "event"), with_commas(zeros.events), zeros.last,
                   cure(zeros.empty, zeros, selection));
}

void check_few_empty(std::span<const Column> inputs, const std::vector<bool>& empty, const Selection& selection) {
  const auto tally = count_empty(empty.size(), selection, [&](std::size_t event) { return empty[event]; });
  if (!are_too_many(tally.empty, tally, selection, std::max<double>(kFew, kOrdinaryShare * tally.events))) return;
  throw InputError("{}{} is empty in {} of {}, first at event {}. {}", inputs[0].label(),
                   inputs.size() > 1 ? ", like the other inputs," : "", with_commas(tally.empty),
                   counted(tally.events, "event"), tally.first, cure(tally.empty, tally, selection));
}

}  // namespace qrace::data
