#include "scheduler/replay/trainings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "scheduler/replay/header.hpp"

namespace qrace {
namespace {

constexpr std::size_t kMostNamed = 5;

/// Also a subtotal: "small Average", "Min of loss".
bool sounds_like_summary(std::string_view name) {
  return is_summary_word(name) || is_summary_word(name.substr(0, name.find(' '))) ||
         is_summary_word(name.substr(name.rfind(' ') + 1));
}

/// 1, 2, 3 or 0, 100, 200: as a training logs them, and unlike the epochs at which trainings stopped.
bool is_a_count(const std::set<double>& epochs) {
  if (epochs.size() < 3) return false;
  const double step = *std::next(epochs.begin()) - *epochs.begin();
  const auto is_uneven = [&](double one, double next) { return next - one != step; };
  return *epochs.begin() <= step && std::ranges::adjacent_find(epochs, is_uneven) == epochs.end();
}

}  // namespace

bool is_summary_word(std::string_view text) {
  if (text.ends_with(':') || text.ends_with('.')) text.remove_suffix(1);
  return is_one_of(text, {"min",    "minimum",  "max",     "maximum",           "mean",        "average", "avg",
                          "median", "total",    "totals",  "subtotal",          "grand total", "sum",     "count",
                          "std",    "stdev",    "stddev",  "std dev",           "sd",          "best",    "worst",
                          "var",    "variance", "overall", "standard deviation"});
}

std::string drop_summaries(std::span<Row> rows, std::span<const std::string> names, std::string_view file) {
  std::vector<std::size_t> counts(names.size());
  for (const auto& row : rows) ++counts[row.candidate];
  const auto is_alone = [&](const Row& row) { return counts[row.candidate] == 1; };
  const bool others_repeat = !std::ranges::all_of(rows, is_alone);
  const bool others_have_seeds = others_repeat && std::ranges::all_of(rows, [&](const Row& row) {
                                   return is_alone(row) || row.is_dropped || row.training != 0;
                                 });
  std::vector<std::string> dropped;
  bool is_at_end = true;
  for (auto& row : std::views::reverse(rows)) {
    const auto& name = names[row.candidate];
    is_at_end = is_at_end && is_alone(row) && (others_repeat || is_summary_word(name));
    if (row.is_dropped || !is_alone(row)) continue;
    const bool lacks_seed = others_have_seeds && row.training == 0;
    // A formula that is dragged along the row gives it a seed too.
    const bool is_named = row.training ? is_summary_word(name) : sounds_like_summary(name);
    if (is_named && (lacks_seed || (is_at_end && (row.is_set_apart || others_repeat)))) {
      row.is_dropped = true;
      dropped.push_back(fmt::format("\"{}\" on line {}", name, row.line));
    } else if (lacks_seed || (is_named ? others_repeat || is_at_end : is_at_end && row.is_set_apart && !row.training)) {
      throw InputError(
          "{}:{}: \"{}\" has this one row, which looks like a summary of the others; remove it or, if it is a "
          "training, {}",
          file, row.line, name, is_named ? "rename its candidate" : "write it as the others are written");
    }
  }
  if (dropped.empty()) return {};
  std::ranges::reverse(dropped);
  return fmt::format("leaving out {}: {}{}", counted(dropped.size(), "summary row"),
                     fmt::join(std::span(dropped).first(std::min(dropped.size(), kMostNamed)), ", "),
                     dropped.size() > kMostNamed ? ", …" : "");
}

std::string drop_early_epochs(std::span<Row> rows, std::string_view column, std::string_view file) {
  std::vector<Row*> order;
  for (auto& row : rows) {
    if (!row.is_dropped && row.training != 0 && !std::isnan(row.epoch)) order.push_back(&row);
  }
  std::ranges::sort(order, {}, [](const Row* row) { return std::tie(row->candidate, row->training, row->epoch); });
  std::size_t dropped = 0;
  const Row* twin = nullptr;
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    if (order[i]->candidate != order[i + 1]->candidate || order[i]->training != order[i + 1]->training) continue;
    if (order[i]->epoch == order[i + 1]->epoch) {
      twin = order[i]->line > order[i + 1]->line ? order[i] : order[i + 1];
    } else {
      order[i]->is_dropped = true;
      ++dropped;
    }
  }
  if (dropped > 0 && twin) {
    throw InputError(
        "{}:{}: this table has a row for each \"{}\", and this one repeats another's candidate, seed and \"{}\"; "
        "add what tells them apart to --candidate-columns, or keep only the last row of each training",
        file, twin->line, column, column);
  }
  if (dropped > 0) {
    return fmt::format("taking the last \"{}\" of each training, and leaving out {}", column,
                       counted(dropped, "earlier row"));
  }

  std::map<std::uint32_t, std::set<double>> epochs;
  for (const auto& row : rows) {
    if (!row.is_dropped && !std::isnan(row.epoch)) epochs[row.candidate].insert(row.epoch);
  }
  if (2 * std::ranges::count_if(std::views::values(epochs), is_a_count) > std::ssize(epochs)) {
    throw InputError(
        "{0}: this table seems to have a row for each \"{1}\", and no column says which rows are one training; add "
        "a column \"seed\", keep only the last row of each training, or add \"{1}\" to --candidate-columns",
        file, column);
  }
  return {};
}

}  // namespace qrace
