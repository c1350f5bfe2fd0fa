#include "worker/data/load.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>

#include "common/base/text.hpp"
#include "common/platform/huge_pages.hpp"
#include "worker/data/hash.hpp"
#include "worker/data/leaks.hpp"
#include "worker/data/memory_limit.hpp"
#include "worker/data/metric_plan.hpp"
#include "worker/data/read.hpp"
#include "worker/data/split.hpp"
#include "worker/data/survey.hpp"

namespace qrace::data {
namespace {

/// All that the other workers of a node need in order to find their way in the shared block.
struct SharedLayout {
  DataLayout layout;
  std::size_t events = 0;
  bool has_event_weights = false;
  bool has_bin_values = false;
};

/// What is known only once the values are read.
struct Findings {
  std::uint64_t fingerprint = 0;
  std::size_t pool_size = 0;
  std::size_t test_size = 0;
  std::size_t holdout_size = 0;
  double max_weight = 0;
};

/// Where the parts of the shared block lie. With a null `base`, only `bytes` means anything.
struct Block {
  Block(const SharedLayout& census, std::byte* base) : layout(census.layout) {
    const auto take = [&]<class T>(std::span<T>& part, std::size_t count) {
      if (base) part = {reinterpret_cast<T*>(base + bytes), count};
      bytes += (count * sizeof(T) + 63) / 64 * 64;
    };
    take(findings, 1);
    take(cells, census.events * census.layout.shape.cells());
    take(scalars, census.events * census.layout.scalars);
    take(targets, census.events * census.layout.targets);
    take(event_weights, census.has_event_weights ? census.events : 0);
    take(bin_values, census.has_bin_values ? census.events : 0);
    take(lists, census.events);
    take(independent, census.events);
  }

  /// Its lists are empty until the events are split.
  Dataset view() const {
    const Findings& found = findings[0];
    Dataset dataset{layout,
                    cells,
                    scalars,
                    targets,
                    event_weights,
                    lists.first(found.pool_size),
                    lists.subspan(found.pool_size, found.test_size),
                    lists.subspan(found.pool_size + found.test_size, found.holdout_size)};
    dataset.layout.pool_size = found.pool_size;
    return dataset;
  }

  DataLayout layout;
  std::size_t bytes = 0;
  std::span<Findings> findings;
  std::span<float> cells, scalars, targets, event_weights, bin_values;
  std::span<std::uint32_t> lists;       ///< The pool, the test set and the hold-out, one after another.
  std::span<std::uint8_t> independent;  ///< See MetricPlan.
};

void check_fits(double bytes, const std::filesystem::path& file, const DataSpec& spec, std::size_t events, Shape shape,
                std::string_view cure) {
  const auto limit = static_cast<double>(memory_limit());
  if (bytes <= limit) return;
  throw InputError("{}: \"{}\" takes {} of memory, for {} of {}, and this job may use {}; ask for more memory, or {}",
                   file.string(), spec.inputs[0], in_bytes(bytes), counted(events, "event"),
                   counted(shape.cells(), "cell"), in_bytes(limit), cure);
}

double as_read(const Column& /*column*/, std::size_t /*event*/, double value) { return value; }

double checked_target(const Survey& survey, const study::MetricSpec* relative, const Column& column, std::size_t event,
                      double value) {
  const auto loss = survey.layout.loss;
  if ((loss == Loss::relative_rmse || loss == Loss::relative_mae) && !std::isnormal(static_cast<float>(value))) {
    throw InputError(R"({} is {} at event {}, and {} divides by it; use loss = "{}", or cut = "{} > 0")",
                     column.label(), value, event, name_of(loss), loss == Loss::relative_mae ? "mae" : "rmse",
                     column.text());
  }
  if (relative && !std::isnormal(static_cast<float>(value))) {
    throw InputError(
        R"({} is {} at event {}, and the metric "{}" divides by it; use an absolute one, or cut = "{} > 0")",
        column.label(), value, event, relative->text, column.text());
  }
  if (survey.layout.log_targets && !(static_cast<float>(value) > 0)) {
    throw InputError(
        R"({} is {} at event {}, and "target_scaling" takes its logarithm; remove that, or cut = "{} > 0")",
        column.label(), value, event, column.text());
  }
  if (!classifies(loss)) return value;
  const auto found = std::ranges::find(survey.classes, value, [](auto label) { return static_cast<double>(label); });
  if (found == survey.classes.end()) {
    throw InputError(R"({} is {} at event {}, and "classes" is [{}]; add it there, or drop it with a "cut")",
                     column.label(), value, event, fmt::join(survey.classes, ", "));
  }
  return static_cast<double>(found - survey.classes.begin());
}

double checked_weight(const DataSpec& spec, const Column& column, std::size_t event, double value) {
  if (spec.max_weight && static_cast<float>(value) > static_cast<float>(*spec.max_weight)) {
    throw InputError(R"({} is {} at event {}, above the "max_weight" of {}; raise that, or leave it out)",
                     column.label(), value, event, *spec.max_weight);
  }
  if (value >= 0) return value;
  throw InputError(R"({} is {} at event {}, and a weight cannot be negative; drop such events with cut = "{} >= 0")",
                   column.label(), value, event, column.text());
}

void read_events(const Survey& survey, const DataSpec& spec, const Block& block) {
  const auto& layout = survey.layout;
  const auto metrics = all_metrics(spec);
  const auto relative = std::ranges::find(metrics, true, &study::MetricSpec::relative);
  std::size_t first = 0;
  for (const auto& file : survey.files) {
    const Source source(file.path, "path", spec);
    const CellMap map(source.inputs, spec);
    if (source.events() != (file.passes.empty() ? file.events : file.passes.size()) || map.shape() != layout.shape ||
        std::cmp_not_equal(width_of(source.scalars), layout.scalars) ||
        std::cmp_not_equal(width_of(source.targets), layout.targets)) {
      throw InputError("{}: the file changed while it was read; wait until it is complete", file.path.string());
    }
    const Selection selection{spec, file.passes, R"(repair the file, or drop such events with a "cut")",
                              "set max_empty_events ="};
    read_inputs(source, map, selection, block.cells.data() + first * layout.shape.cells(),
                block.scalars.data() + first * layout.scalars);
    read_table(source.targets, selection, block.targets.data() + first * layout.targets,
               [&](const Column& column, std::size_t event, double value) {
                 return checked_target(survey, relative == metrics.end() ? nullptr : &*relative, column, event, value);
               });
    if (spec.weight) {
      read_table(source.weight, selection, block.event_weights.data() + first,
                 [&](const Column& column, std::size_t event, double value) {
                   return checked_weight(spec, column, event, value);
                 });
    }
    if (spec.bin_by) {
      const Column column = bin_column(source, *spec.bin_by);
      read_table({&column, 1}, selection, block.bin_values.data() + first, as_read);
    }
    first += file.events;
  }
}

void check_event_weights(const Survey& survey, const DataSpec& spec, const Dataset& dataset) {
  for (const auto part : {dataset.pool, dataset.test, dataset.holdout}) {
    if (part.empty() || std::ranges::any_of(part, [&](auto event) { return dataset.event_weights[event] > 0; }))
      continue;
    throw InputError(R"({0}: "{1}" is 0 for all the training, test or holdout events; drop those with cut = "{1} > 0")",
                     survey.files[0].path.string(), *spec.weight);
  }
}

/// Not of the hold-out, which must have no say in how it is used.
double greatest_weight(const Dataset& dataset) {
  float greatest = 0;
  for (const auto part : {dataset.pool, dataset.test}) {
    for (const auto event : part) greatest = std::max(greatest, dataset.event_weights[event]);
  }
  return greatest;
}

void divide_events(const Survey& survey, const DataSpec& spec, Seed seed, const Block& block) {
  Findings& found = block.findings[0] = {};
  std::vector<std::uint32_t> originals(survey.events);
  std::iota(originals.begin(), originals.end(), 0);
  if (spec.guards_leaks) {
    check_targets_hidden(survey, spec, block.view());
    originals = find_originals(block.view());
    check_test_files(survey, originals);
  }
  std::size_t copies = 0;
  for (std::size_t event = 0; event < originals.size(); ++event) copies += originals[event] != event;
  if (copies > 0) {
    fmt::print(stderr, "qrace: {} of the {} are exact copies of others, and stay on their side of the split\n",
               with_commas(copies), counted(originals.size(), "event"));
  }
  const auto [pool, test, holdout] = split_events(survey, originals, seed);
  auto next = block.lists.begin();
  for (const auto* part : {&pool, &test, &holdout}) next = std::ranges::copy(*part, next).out;
  found = {.pool_size = pool.size(), .test_size = test.size(), .holdout_size = holdout.size()};
  if (spec.weight) {
    check_event_weights(survey, spec, block.view());
    found.max_weight = spec.max_weight.value_or(greatest_weight(block.view()));
  }
  mark_independent(holdout, originals, block.event_weights, found.max_weight, seed, block.independent);
}

/// Taken before the cells are scaled, as the last bit of a logarithm may differ between nodes.
Seed fingerprint_of(const Block& block) {
  const Shape shape = block.layout.shape;
  Seed seed = split(split(shape.height, shape.width), shape.channels);
  for (const auto part : {block.cells, block.scalars, block.targets, block.event_weights})
    seed = hash_values(seed, part);
  if (!block.bin_values.empty()) seed = hash_values(seed, block.bin_values);
  return hash_values(hash_values(seed, block.view().test), block.view().holdout);
}

}  // namespace

LoadedData load_data(const DataSpec& spec, const std::filesystem::path& directory, Seed seed,
                     platform::NodeMemory& memory) {
  std::optional<Survey> survey;
  SharedLayout census;
  const auto shared_census = memory.share(sizeof census, [&](std::span<std::byte> bytes) {
    survey = survey_data(spec, directory);
    const SharedLayout own{survey->layout, survey->events, spec.weight.has_value(), spec.bin_by.has_value()};
    const auto shape = own.layout.shape;
    const double values = 1.0 * own.events * (shape.cells() + own.layout.scalars + own.layout.targets + 2);
    check_fits(values * sizeof(float), survey->files[0].path, spec, own.events, shape,
               R"(name fewer files or add a "cut")");
    std::memcpy(bytes.data(), &own, sizeof own);
  });
  std::memcpy(&census, shared_census.data(), sizeof census);

  const auto shared = memory.share(Block(census, nullptr).bytes, [&](std::span<std::byte> bytes) {
    if (!survey) survey = survey_data(spec, directory);
    platform::ask_for_huge_pages(bytes);
    const Block block(census, bytes.data());
    read_events(*survey, spec, block);
    divide_events(*survey, spec, seed, block);
    block.findings[0].fingerprint = fingerprint_of(block);
    scale_cells(block.cells, spec);
  });
  const Block block(census, const_cast<std::byte*>(shared.data()));
  LoadedData loaded{block.view(), block.findings[0].fingerprint, block.bytes, block.findings[0].max_weight};
  auto plan = plan_metrics(spec, loaded.dataset, block.bin_values);
  plan.independent = block.independent.first(loaded.dataset.holdout.size());
  loaded.dataset.metrics = std::make_shared<const MetricPlan>(std::move(plan));
  return loaded;
}

Inputs load_inputs(DataSpec spec, const std::filesystem::path& file) {
  spec.targets.clear();
  spec.weight.reset();
  const Source source(file, "path", spec);
  if (const auto values = width_of(source.inputs); !spec.shape.empty() && values != product(spec.shape)) {
    throw SettingError("inputs", R"({}: "{}" gives {} an event)", file.string(), fmt::join(spec.inputs, R"(", ")"),
                       counted(values, "value"));
  }
  const CellMap map(source.inputs, spec);
  Inputs inputs{map.shape(), static_cast<int>(width_of(source.scalars)), source.events()};
  const double values = 1.0 * inputs.events * (inputs.shape.cells() + inputs.scalars_an_event);
  check_fits(values * sizeof(float), file, spec, inputs.events, inputs.shape, "split the file");
  inputs.cells.resize(inputs.events * inputs.shape.cells());
  inputs.scalars.resize(inputs.events * inputs.scalars_an_event);
  read_inputs(source, map,
              {spec,
               {},
               "predict reads every event and makes no cuts, so repair the file or copy a part of it",
               "add --max-empty-events"},
              inputs.cells.data(), inputs.scalars.data());
  scale_cells(inputs.cells, spec);
  return inputs;
}

}  // namespace qrace::data
