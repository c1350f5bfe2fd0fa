#include "worker/data/load.hpp"

#include <fmt/ranges.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "common/base/text.hpp"
#include "worker/data/memory_limit.hpp"
#include "worker/data/source.hpp"
#include "worker/data/survey.hpp"

namespace qrace::data {
namespace {

using Values = std::span<const double>;

/// All that the other workers of a node need in order to find their way in the shared block.
struct SharedLayout {
  DataLayout layout;
  std::size_t events = 0;
  std::size_t test_size = 0;
  std::size_t holdout_size = 0;
  bool has_event_weights = false;
};

/// Where the parts of the shared block lie. With a null `base`, only `bytes` means anything.
struct Block {
  Block(const SharedLayout& census, std::byte* base) {
    const auto take = [&]<class T>(std::span<T>& part, std::size_t count) {
      if (base) part = {reinterpret_cast<T*>(base + bytes), count};
      bytes += (count * sizeof(T) + 63) / 64 * 64;
    };
    take(fingerprint, 1);
    take(cells, census.events * census.layout.shape.cells());
    take(scalars, census.events * census.layout.scalars);
    take(targets, census.events * census.layout.targets);
    take(event_weights, census.has_event_weights ? census.events : 0);
    take(pool, census.layout.pool_size);
    take(test, census.test_size);
    take(holdout, census.holdout_size);
  }

  std::size_t bytes = 0;
  std::span<std::uint64_t> fingerprint;
  std::span<float> cells, scalars, targets, event_weights;
  std::span<std::uint32_t> pool, test, holdout;
};

void check_fits(double bytes, const std::filesystem::path& file, const DataSpec& spec, std::size_t events, Shape shape,
                std::string_view cure) {
  const auto limit = static_cast<double>(memory_limit());
  if (bytes <= limit) return;
  throw InputError("{}: \"{}\" takes {} of memory, for {} of {}, and this job may use {}; ask for more memory, or {}",
                   file.string(), spec.inputs[0], in_bytes(bytes), counted(events, "event"),
                   counted(shape.cells(), "cell"), in_bytes(limit), cure);
}

/// Training reads events in random order, and with small pages each read would miss the TLB. The kernel may decline.
void ask_for_huge_pages(std::span<std::byte> bytes) {
  constexpr std::size_t kHugePage = 1 << 21;
  void* first = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(kHugePage, kHugePage, first, size)) madvise(first, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

/// The events of a file that are read.
struct Selection {
  const std::vector<bool>& passes;  ///< Empty for all.
  std::string_view cure;            ///< For a bad value among them.
};

/// Visits the events that pass, with their number in the file and among those that pass. Their values fit a float.
template <class Visit>
void read_checked(const Column& column, const Selection& selection, const Visit& visit) {
  std::size_t row = 0;
  column.read([&](std::size_t event, Values values) {
    if (!selection.passes.empty() && !selection.passes[event]) return;
    const auto is_bad = [](double value) { return !(std::abs(static_cast<float>(value)) < INFINITY); };
    unsigned bad = 0;  // Without an early exit, the loop is vectorised.
    for (const double value : values) bad |= is_bad(value);
    if (bad) {
      const double value = *std::ranges::find_if(values, is_bad);
      throw InputError("{} is {} at event {}{}; {}", column.label(),
                       std::isnan(value)   ? "NaN"
                       : std::isinf(value) ? "infinite"
                                           : fmt::format("{}", value),
                       event, std::isfinite(value) ? ", too large for a 32-bit float" : "", selection.cure);
    }
    visit(event, row++, values);
  });
}

/// Puts columns side by side. `convert(column, event, value)` checks a value, and gives what to store.
template <class Convert>
void read_table(std::span<const Column> columns, const Selection& selection, float* table, const Convert& convert) {
  const auto width = width_of(columns);
  for (const auto& column : columns) {
    read_checked(column, selection, [&](std::size_t event, std::size_t row, Values values) {
      for (std::size_t i = 0; i < values.size(); ++i) table[row * width + i] = convert(column, event, values[i]);
    });
    table += column.width();
  }
}

void read_inputs(const Source& source, const CellMap& map, const Selection& selection, float* cells, float* scalars) {
  const auto width = map.shape().cells();
  for (std::size_t input = 0; input < source.inputs.size(); ++input) {
    read_checked(source.inputs[input], selection,
                 [&](std::size_t, std::size_t row, Values values) { map.place(input, values, cells + row * width); });
  }
  read_table(source.scalars, selection, scalars, [](const Column&, std::size_t, double value) { return value; });
}

double checked_target(const Survey& survey, const Column& column, std::size_t event, double value) {
  const auto loss = survey.layout.loss;
  if ((loss == Loss::relative_rmse || loss == Loss::relative_mae) && !std::isnormal(static_cast<float>(value))) {
    throw InputError(R"({} is {} at event {}, and {} divides by it; use loss = "{}", or cut = "{} > 0")",
                     column.label(), value, event, name_of(loss), loss == Loss::relative_mae ? "mae" : "rmse",
                     column.text());
  }
  if (!classifies(loss)) return value;
  const auto found = std::ranges::find(survey.classes, value, [](auto label) { return static_cast<double>(label); });
  if (found == survey.classes.end()) {
    throw InputError(R"({} is {} at event {}, and "classes" is [{}]; add it there, or drop it with a "cut")",
                     column.label(), value, event, fmt::join(survey.classes, ", "));
  }
  return static_cast<double>(found - survey.classes.begin());
}

double checked_weight(const Column& column, std::size_t event, double value) {
  if (value >= 0) return value;
  throw InputError(R"({} is {} at event {}, and a weight cannot be negative; drop such events with cut = "{} >= 0")",
                   column.label(), value, event, column.text());
}

void read_events(const Survey& survey, const DataSpec& spec, const Block& block) {
  const auto& layout = survey.layout;
  std::size_t first = 0;
  for (const auto& file : survey.files) {
    const Source source(file.path, "path", spec);
    const CellMap map(source.inputs, spec);
    if (source.events() != (file.passes.empty() ? file.events : file.passes.size()) || map.shape() != layout.shape ||
        std::cmp_not_equal(width_of(source.scalars), layout.scalars) ||
        std::cmp_not_equal(width_of(source.targets), layout.targets)) {
      throw InputError("{}: the file changed while it was read; wait until it is complete", file.path.string());
    }
    const Selection selection{file.passes, R"(repair the file, or drop such events with a "cut")"};
    read_inputs(source, map, selection, block.cells.data() + first * layout.shape.cells(),
                block.scalars.data() + first * layout.scalars);
    read_table(source.targets, selection, block.targets.data() + first * layout.targets,
               [&](const Column& column, std::size_t event, double value) {
                 return checked_target(survey, column, event, value);
               });
    if (spec.weight) read_table(source.weight, selection, block.event_weights.data() + first, checked_weight);
    first += file.events;
  }
}

/// Draws the test and holdout sets at random, so the order of the events in the files cannot bias them.
void split_events(const Survey& survey, Seed seed, const Block& block) {
  std::vector<std::uint32_t> events(survey.events);
  std::iota(events.begin(), events.end(), 0);
  Random random(split(seed, "split"));
  const auto draw = [&](std::span<std::uint32_t>& from, std::span<std::uint32_t> to) {
    random.sample_to_front(from, to.size());
    std::copy_n(from.begin(), to.size(), to.begin());
    std::ranges::sort(to);
    from = from.subspan(to.size());
  };
  auto rest = std::span(events).first(survey.events - survey.test_file_events);
  auto of_test_files = std::span(events).last(survey.test_file_events);
  draw(of_test_files.empty() ? rest : of_test_files, block.test);
  draw(rest, block.holdout);
  std::ranges::copy(rest, block.pool.begin());
  std::ranges::sort(block.pool);
}

void check_event_weights(const Survey& survey, const DataSpec& spec, const Block& block) {
  for (const auto part : {block.pool, block.test, block.holdout}) {
    if (part.empty() || std::ranges::any_of(part, [&](auto event) { return block.event_weights[event] > 0; })) continue;
    throw InputError(R"({0}: "{1}" is 0 for all the training, test or holdout events; drop those with cut = "{1} > 0")",
                     survey.files[0].path.string(), *spec.weight);
  }
}

/// The terms of the sum do not wait for each other, so this runs at the speed of memory.
template <class T>
Seed hash(Seed seed, std::span<T> values) {
  std::uint64_t sum = 0;
  // Adding 0 turns −0 into 0.
  const auto bits = [&](std::size_t i) -> std::uint64_t { return std::bit_cast<std::uint32_t>(values[i] + T{0}); };
  for (std::size_t i = 0; i + 1 < values.size(); i += 2)
    sum += scramble((bits(i) << 32 | bits(i + 1)) + i * kGoldenRatio);
  if (values.size() % 2) seed = split(seed, bits(values.size() - 1));
  return split(split(seed, values.size()), sum);
}

/// Taken before the cells are scaled, as the last bit of a logarithm may differ between nodes.
Seed fingerprint_of(const Block& block, Shape shape) {
  Seed seed = split(split(shape.height, shape.width), shape.channels);
  for (const auto part : {block.cells, block.scalars, block.targets, block.event_weights}) seed = hash(seed, part);
  return hash(hash(seed, block.test), block.holdout);
}

}  // namespace

LoadedData load_data(const DataSpec& spec, const std::filesystem::path& directory, Seed seed,
                     platform::NodeMemory& memory) {
  std::optional<Survey> survey;
  SharedLayout census;
  const auto shared_census = memory.share(sizeof census, [&](std::span<std::byte> bytes) {
    survey = survey_data(spec, directory);
    const SharedLayout own{survey->layout, survey->events, survey->test_size, spec.holdout_size,
                           spec.weight.has_value()};
    const auto shape = own.layout.shape;
    const double values = 1.0 * own.events * (shape.cells() + own.layout.scalars + own.layout.targets + 2);
    check_fits(values * sizeof(float), survey->files[0].path, spec, own.events, shape,
               R"(name fewer files or add a "cut")");
    std::memcpy(bytes.data(), &own, sizeof own);
  });
  std::memcpy(&census, shared_census.data(), sizeof census);

  const auto shared = memory.share(Block(census, nullptr).bytes, [&](std::span<std::byte> bytes) {
    if (!survey) survey = survey_data(spec, directory);
    ask_for_huge_pages(bytes);
    const Block block(census, bytes.data());
    read_events(*survey, spec, block);
    split_events(*survey, seed, block);
    if (spec.weight) check_event_weights(*survey, spec, block);
    block.fingerprint[0] = fingerprint_of(block, census.layout.shape);
    scale_cells(block.cells, spec);
  });
  const Block block(census, const_cast<std::byte*>(shared.data()));
  return {.dataset = {census.layout, block.cells, block.scalars, block.targets, block.event_weights, block.pool,
                      block.test, block.holdout},
          .fingerprint = block.fingerprint[0],
          .bytes = block.bytes};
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
  read_inputs(source, map, {{}, "predict reads every event and makes no cuts, so repair the file or copy a part of it"},
              inputs.cells.data(), inputs.scalars.data());
  scale_cells(inputs.cells, spec);
  return inputs;
}

}  // namespace qrace::data
