#include "worker/data/draft.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "worker/data/column.hpp"
#include "worker/data/points.hpp"
#include "worker/data/survey.hpp"

namespace qrace::data {
namespace {

constexpr std::size_t kMostGuessedClasses = 20;
constexpr std::size_t kMostNamed = 30;
/// A first race should take minutes.
constexpr std::size_t kTrainSize = 4000;
constexpr std::size_t kTestSize = 2000;

const Item& widest_of(std::span<const Item> items) { return *std::ranges::max_element(items, {}, values_in); }

/// Many neighbouring columns of a DataFrame become one range of their block, which is read once.
std::vector<std::string> names_of(std::span<const Item> items) {
  std::vector<std::string> names;
  for (std::size_t first = 0, end = 1; first < items.size(); first = end++) {
    const auto& item = items[first];
    while (items.size() > kMostNamed && !item.block.empty() && end < items.size() && items[end].block == item.block &&
           items[end].place == items[end - 1].place + 1) {
      ++end;
    }
    names.push_back(end == first + 1 ? item.name
                                     : fmt::format("{}[{}:{}]", item.block, item.place, item.place + end - first));
  }
  return names;
}

/// The widest item, with the numbered layers that go with it; or, in a table of single numbers, all.
std::vector<std::string> guess_inputs(std::vector<Item> items) {
  const auto stem = [](const Item& item) { return item.name.substr(0, item.name.find_last_not_of("0123456789") + 1); };
  const Item widest = widest_of(items);
  if (!widest.block.empty()) return names_of(items);
  std::erase_if(items, [&](const Item& item) {
    return values_in(widest) > 1 && (stem(item) != stem(widest) || item.shape.size() != widest.shape.size());
  });
  std::ranges::stable_sort(items, {},
                           [&](const Item& item) { return stem(item) == stem(widest) ? item.name.size() : 0; });
  return names_of(items);
}

std::vector<std::size_t> guess_shape(const Item& input) {
  if (input.shape.size() != 2) return {};
  const std::size_t cells = input.shape[1];
  if (cells == 45UL * 16 * 9) return {45, 16, 9};  // The CaloChallenge's sets 2 and 3.
  if (cells == 45UL * 50 * 18) return {45, 50, 18};
  const auto side = static_cast<std::size_t>(std::sqrt(cells));
  return side >= 9 && side * side == cells ? std::vector{side, side} : std::vector<std::size_t>{};
}

bool is_one_hot(const Column& column) {
  if (column.width() < 2) return false;
  bool one_hot = true;
  column.read([&](std::size_t, std::span<const double> values) {
    one_hot &= std::ranges::count(values, 1.0) == 1 && std::ranges::count(values, 0.0) == std::ssize(values) - 1;
  });
  return one_hot;
}

Loss guess_loss(const Column& column, bool may_be_relative) {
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

DataSpec guess_spec(const H5::H5File& file, EventItems set, const Item& target) {
  std::erase_if(set.items, [&](const Item& item) { return item.name == target.name; });
  DataSpec spec{.inputs = guess_inputs(set.items), .targets = {target.name}};
  spec.events_last = set.axis.is_last;
  const auto& widest = widest_of(set.items);
  if (spec.inputs.size() == 1) spec.shape = guess_shape(widest);
  const bool is_3dgan = widest.name == "ECAL" && target.name == "target" && values_in(target) > 1;
  if (is_3dgan) spec.targets = {"target[1]"};
  if (is_energy(target) && values_in(target) == 3) spec.targets = {fmt::format("norm({})", target.name)};
  const Column column(file, spec.targets[0], "target", set.axis);
  if (is_one_hot(column)) {
    spec.targets = {fmt::format("argmax({})", target.name)};
    spec.loss = Loss::cross_entropy;
  } else {
    spec.loss = guess_loss(column, is_3dgan || is_energy(target));
  }
  return spec;
}

std::string layers_for(const DataLayout& layout) {
  const int side = std::min(layout.shape.height, layout.shape.width);
  const char* front = side >= 12 ? "conv{a} pool2 conv{a} pool2" : side >= 4 ? "conv{a} pool2" : "dense{a}";
  return fmt::format("{}{} dense16", front, layout.loss == Loss::relative_rmse ? " +sum" : "");
}

/// TOML reads JSON's texts.
std::string toml_texts(std::span<const std::string> texts) {
  std::vector<std::string> quoted(texts.size());
  std::ranges::transform(texts, quoted.begin(), json_text);
  return quoted.size() == 1 ? quoted[0] : fmt::format("[{}]", fmt::join(quoted, ", "));
}

/// The lines of [data] that name columns. With several `choices` of target, the user must fill it in.
std::string column_lines(const DataSpec& spec, const EventItems& set, std::span<const Item> choices) {
  std::string form = spec.events_last ? "events_last = true\n" : "";
  if (!spec.shape.empty()) form += fmt::format("shape = [{}]\n", fmt::join(spec.shape, ", "));
  if (choices.size() == 1) {
    return fmt::format("inputs = {}\n{}target = {}\nloss = \"{}\"\n", toml_texts(spec.inputs), form,
                       toml_texts(spec.targets), name_of(spec.loss));
  }
  const auto inputs = values_in(widest_of(set.items)) > 1
                          ? "inputs = " + toml_texts(spec.inputs)
                          : fmt::format("# inputs = {}  # without the target", toml_texts(guess_inputs(set.items)));
  std::string lines = fmt::format("{}\n{}# The names do not tell what to predict. Choose it:\n", inputs, form);
  for (const auto& choice : choices.first(std::min(choices.size(), kMostNamed))) {
    lines += fmt::format("# target = {}\n", json_text(choice.name));
  }
  return lines + "loss = \"rmse\"  # or \"cross_entropy\", for classes\n";
}

}  // namespace

std::string draft_study(std::span<const std::string> paths, const std::filesystem::path& file,
                        std::span<const protocol::Inventory::Item> items) {
  const auto opened = io::open_hdf5(file);
  auto set = largest_set(items);
  reject_points(opened, set, items);
  if (std::ssize(set.items) - std::ranges::count_if(set.items, is_identifier) >= 2) {
    std::erase_if(set.items, is_identifier);
  }
  const auto choices = likeliest_targets(set.items);
  auto spec = guess_spec(opened, set, choices[0]);
  spec.paths.assign(paths.begin(), paths.end());
  if (choices.size() > 1) spec.loss = Loss::rmse;
  const auto survey = survey_data(spec, "");
  return fmt::format(
      R"(# A study to start from. Its inputs, target and loss are guesses: check them.
# Save it in the current directory: a relative path starts from the study file.
seed = 1

[data]
path = {}
{}train_size = {}  # up to {}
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
      toml_texts(paths), column_lines(spec, set, choices), std::min(survey.layout.train_size, kTrainSize),
      survey.events - std::min(survey.test_size, kTestSize), std::min(survey.test_size, kTestSize),
      layers_for(survey.layout));
}

}  // namespace qrace::data
