#include "worker/data/roles.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cctype>
#include <map>
#include <numeric>
#include <tuple>

#include "common/base/error.hpp"

namespace qrace::data {
namespace {

constexpr std::size_t kFewestEvents = 10;
constexpr double kWidestTarget = 20;

std::string_view last_name(const Item& item) { return std::string_view(item.name).substr(item.name.rfind('/') + 1); }

bool is_called(const Item& item, std::string_view part) { return boost::icontains(last_name(item), part); }

/// How many of the words of the item's last name are among `words`, and how many it has.
std::pair<std::size_t, std::size_t> count_words(const Item& item, std::initializer_list<std::string_view> words) {
  std::vector<std::string> own;
  boost::split(own, last_name(item), [](unsigned char letter) { return !std::isalnum(letter); });
  const auto is_listed = [&](const std::string& word) {
    return std::ranges::any_of(words, [&](auto listed) { return boost::iequals(word, listed); });
  };
  return {std::ranges::count_if(own, is_listed), own.size()};
}

bool names_truth(std::string_view name) {
  return boost::icontains(name, "target") || boost::icontains(name, "label") || boost::icontains(name, "truth");
}

/// The item with its events first. A vector's are on its longer axis.
Item oriented(Item item, bool events_last) {
  if (item.shape.size() == 2 && std::ranges::min(item.shape) == 1) {
    item.shape = {std::ranges::max(item.shape)};
  } else if (events_last) {
    std::ranges::reverse(item.shape);
  }
  return item;
}

}  // namespace

double values_in(const Item& item) {
  return std::accumulate(item.shape.begin() + 1, item.shape.end(), 1.0, std::multiplies());
}

bool is_energy(const Item& item) {
  return (values_in(item) == 1 && (is_called(item, "energ") || count_words(item, {"e", "ebeam", "etrue"}).first > 0)) ||
         (values_in(item) == 3 && is_called(item, "momentum"));
}

bool is_identifier(const Item& item) {
  const auto [listed, all] = count_words(item, {"event", "evt", "run", "entry", "id", "index", "idx", "number", "num",
                                                "no", "eventid", "eventnumber", "runid", "runnumber"});
  return values_in(item) == 1 && listed == all;
}

bool numbers_events(const Item& item) {
  return is_identifier(item) && (is_called(item, "event") || is_called(item, "evt") || is_called(item, "entry"));
}

EventItems largest_set(std::span<const Item> items) {
  EventItems best;
  double most_values = 0;
  for (const bool events_last : {false, true}) {
    std::map<std::size_t, std::vector<Item>> sets;
    for (const auto& item : items) {
      if (!item.is_usable) continue;
      auto turned = oriented(item, events_last);
      if (turned.shape[0] >= kFewestEvents) sets[turned.shape[0]].push_back(std::move(turned));
    }
    for (auto& [events, set] : sets) {
      const double values = events * values_in(*std::ranges::max_element(set, {}, values_in));
      if (set.size() < 2 || values <= most_values) continue;
      most_values = values;
      best = {std::move(set), {events_last, events}};
    }
  }
  if (best.items.empty()) {
    throw InputError("a study needs two readable datasets of numbers with one row an event, for {} events or more",
                     kFewestEvents);
  }
  return best;
}

std::vector<Item> likeliest_targets(std::span<const Item> items) {
  // Beside a single number x, y is a coordinate.
  const bool has_x = std::ranges::any_of(
      items, [](const Item& item) { return boost::iequals(last_name(item), "x") && values_in(item) == 1; });
  const auto& widest = *std::ranges::max_element(items, {}, values_in);
  const auto rank = [&](const Item& item) {
    const bool is_narrow = values_in(item) <= kWidestTarget;
    const bool is_y = (boost::iequals(last_name(item), "y") && !has_x) || boost::iequals(item.name, "y/values");
    return std::tuple(is_narrow && (names_truth(last_name(item)) || is_y), is_narrow && names_truth(item.name),
                      is_energy(item), is_energy(item) && values_in(item) == 1, is_narrow,
                      &item != &widest || values_in(item) == 1);
  };
  const auto best = rank(*std::ranges::max_element(items, {}, rank));
  std::vector<Item> targets;
  std::ranges::copy_if(items, back_inserter(targets), [&](const Item& item) { return rank(item) == best; });
  return targets;
}

}  // namespace qrace::data
