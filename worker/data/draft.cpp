#include "worker/data/draft.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cctype>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "worker/data/column.hpp"
#include "worker/data/survey.hpp"

namespace qrace::data {
namespace {

using Item = protocol::Inventory::Item;
using Items = std::vector<const Item*>;

constexpr std::size_t kFewestEvents = 10;
constexpr std::size_t kMostGuessedClasses = 20;
/// A first race should take minutes.
constexpr std::size_t kTrainSize = 4000;
constexpr std::size_t kTestSize = 2000;

double width_of(const Item* item) {
  return std::accumulate(item->shape.begin() + 1, item->shape.end(), 1.0, std::multiplies());
}

std::string_view last_name(const Item* item) { return std::string_view(item->name).substr(item->name.rfind('/') + 1); }

bool is_called(const Item* item, std::string_view part) { return boost::icontains(last_name(item), part); }

/// How many of the words of the item's last name are among `words`, and how many it has.
std::pair<std::size_t, std::size_t> count_words(const Item* item, std::initializer_list<std::string_view> words) {
  std::vector<std::string> own;
  boost::split(own, last_name(item), [](unsigned char letter) { return !std::isalnum(letter); });
  const auto is_listed = [&](const std::string& word) {
    return std::ranges::any_of(words, [&](auto listed) { return boost::iequals(word, listed); });
  };
  return {std::ranges::count_if(own, is_listed), own.size()};
}

bool is_energy(const Item* item) {
  return (width_of(item) == 1 && (is_called(item, "energ") || count_words(item, {"e", "ebeam", "etrue"}).first > 0)) ||
         (width_of(item) == 3 && is_called(item, "momentum"));
}

bool names_truth(std::string_view name) {
  return boost::icontains(name, "target") || boost::icontains(name, "label") || boost::icontains(name, "truth");
}

bool is_label(const Item* item) { return names_truth(last_name(item)) || boost::iequals(last_name(item), "y"); }

/// "event_id" and "runNumber" are bookkeeping, of no use as an input or a target; "particle_id" is not.
bool is_identifier(const Item* item) {
  const auto [listed, all] = count_words(item, {"event", "evt", "run", "entry", "id", "index", "idx", "number", "num",
                                                "no", "eventid", "eventnumber", "runid", "runnumber"});
  return width_of(item) == 1 && listed == all;
}

/// Of the sets of two or more items that have as many events, the one with the most values.
Items largest_set(std::span<const Item> items) {
  std::map<std::size_t, Items> sets;
  for (const auto& item : items) {
    if (item.is_usable && item.shape[0] >= kFewestEvents) sets[item.shape[0]].push_back(&item);
  }
  std::erase_if(sets, [](const auto& entry) { return entry.second.size() < 2; });
  if (sets.empty()) {
    throw InputError("a study needs two readable datasets of numbers with one row an event, for {} events or more",
                     kFewestEvents);
  }
  const auto size = [](const auto& set) { return set.first * width_of(std::ranges::max(set.second, {}, width_of)); };
  return std::ranges::max_element(sets, {}, size)->second;
}

/// The widest item, with the numbered layers that go with it; or, in a table of single numbers, all.
std::vector<std::string> guess_inputs(Items items) {
  const auto stem = [](const Item* item) {
    return item->name.substr(0, item->name.find_last_not_of("0123456789") + 1);
  };
  const auto* widest = std::ranges::max(items, {}, width_of);
  std::erase_if(items, [&](const Item* item) {
    return width_of(widest) > 1 && (stem(item) != stem(widest) || item->shape.size() != widest->shape.size());
  });
  std::ranges::stable_sort(items, {},
                           [&](const Item* item) { return stem(item) == stem(widest) ? item->name.size() : 0; });
  std::vector<std::string> names;
  for (const auto* item : items) names.push_back(item->name);
  return names;
}

std::vector<std::size_t> guess_shape(const Item* input) {
  if (input->shape.size() != 2) return {};
  const std::size_t cells = input->shape[1];
  if (cells == 45UL * 16 * 9) return {45, 16, 9};  // The CaloChallenge's sets 2 and 3.
  if (cells == 45UL * 50 * 18) return {45, 50, 18};
  const auto side = static_cast<std::size_t>(std::sqrt(cells));
  return side >= 9 && side * side == cells ? std::vector{side, side} : std::vector<std::size_t>{};
}

bool is_one_hot(const std::filesystem::path& file, const std::string& target) {
  const Column column(io::open_hdf5(file), target, "target");
  if (column.width() < 2) return false;
  bool one_hot = true;
  column.read([&](std::size_t, std::span<const double> values) {
    one_hot &= std::ranges::count(values, 1.0) == 1 && std::ranges::count(values, 0.0) == std::ssize(values) - 1;
  });
  return one_hot;
}

Loss guess_loss(const std::filesystem::path& file, const std::string& target, bool may_be_relative) {
  const Column column(io::open_hdf5(file), target, "target");
  bool all_positive = true;
  bool all_whole = column.width() == 1;
  std::set<double> labels;
  column.read([&](std::size_t, std::span<const double> values) {
    all_positive &= std::ranges::min(values) > 0;
    all_whole &= values[0] == std::trunc(values[0]);
    if (all_whole && labels.size() <= kMostGuessedClasses) labels.insert(values[0]);
  });
  if (may_be_relative) return all_positive ? Loss::relative_rmse : Loss::rmse;
  const bool has_classes =
      all_whole && labels.size() > 1 && labels.size() <= std::min(kMostGuessedClasses, column.events() / 4);
  return has_classes ? Loss::cross_entropy : Loss::rmse;
}

DataSpec guess_spec(const std::filesystem::path& file, std::span<const Item> all) {
  auto items = largest_set(all);
  if (std::ssize(items) - std::ranges::count_if(items, is_identifier) >= 2) std::erase_if(items, is_identifier);
  const auto* target = std::ranges::min(items, {}, [](const Item* item) {
    const bool is_narrow = width_of(item) <= kMostGuessedClasses;
    return std::tuple(!is_label(item) || !is_narrow, !names_truth(item->name) || !is_narrow, !is_energy(item),
                      width_of(item));
  });
  std::erase(items, target);
  DataSpec spec{.paths = {file.string()}, .inputs = guess_inputs(items), .targets = {target->name}};
  const auto* widest = std::ranges::max(items, {}, width_of);
  if (spec.inputs.size() == 1) spec.shape = guess_shape(widest);
  const bool is_3dgan = widest->name == "ECAL" && target->name == "target" && width_of(target) > 1;
  if (is_3dgan) spec.targets = {"target[1]"};
  if (is_energy(target) && width_of(target) == 3) spec.targets = {fmt::format("norm({})", target->name)};
  if (is_one_hot(file, spec.targets[0])) {
    spec.targets = {fmt::format("argmax({})", target->name)};
    spec.loss = Loss::cross_entropy;
  } else {
    spec.loss = guess_loss(file, spec.targets[0], is_3dgan || is_energy(target));
  }
  return spec;
}

std::string layers_for(const DataLayout& layout) {
  const int side = std::min(layout.shape.height, layout.shape.width);
  const char* front = side >= 12 ? "conv{a} pool2 conv{a} pool2" : side >= 4 ? "conv{a} pool2" : "dense{a}";
  return fmt::format("{}{} dense16", front, layout.loss == Loss::relative_rmse ? " +sum" : "");
}

}  // namespace

std::string draft_study(const std::filesystem::path& file, std::span<const protocol::Inventory::Item> items) {
  const auto spec = guess_spec(file, items);
  const auto survey = survey_data(spec, "");
  // TOML reads JSON's texts.
  std::vector<std::string> inputs(spec.inputs.size());
  std::ranges::transform(spec.inputs, inputs.begin(), json_text);
  return fmt::format(
      R"(# A study to start from. Its inputs, target and loss are guesses: check them.
# Save it in the current directory: a relative path starts from the study file.
seed = 1

[data]
path = {}
inputs = {}
{}target = {}
loss = "{}"
train_size = {}  # up to {}
test_size = {}

[[candidates]]
family = "network"
layers = "{}"
a = [8, 16]
activation = "relu"
optimizer = "adamw"
learning_rate = [1e-3, 1e-2]
batch_size = 32
epochs = 10
)",
      json_text(file.string()), inputs.size() == 1 ? inputs[0] : fmt::format("[{}]", fmt::join(inputs, ", ")),
      spec.shape.empty() ? "" : fmt::format("shape = [{}]\n", fmt::join(spec.shape, ", ")), json_text(spec.targets[0]),
      name_of(spec.loss), std::min(survey.layout.train_size, kTrainSize),
      survey.events - std::min(survey.test_size, kTestSize), std::min(survey.test_size, kTestSize),
      layers_for(survey.layout));
}

}  // namespace qrace::data
