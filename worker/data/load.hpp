#pragma once

#include <filesystem>
#include <vector>

#include "common/base/random.hpp"
#include "common/platform/node_memory.hpp"
#include "worker/data/spec.hpp"

namespace qrace::data {

struct LoadedData {
  Dataset dataset;
  /// Of the values that are used, their order, their shape and their split. The same events have the same one in any
  /// storage form and any number of files. Logs store it, so it must never change.
  std::uint64_t fingerprint = 0;
  std::size_t bytes = 0;  ///< Of the node's memory.
  double max_weight = 0;  ///< As the study gives it, or else the greatest weight outside the hold-out.
};

/// Reads and checks all events, and sets the test and holdout events aside at random, by the study's seed. Only the
/// worker that fills `memory` opens the files, whose paths are relative to `directory`. Throws an InputError that
/// names the file, the dataset and the event.
LoadedData load_data(const DataSpec& spec, const std::filesystem::path& directory, Seed seed,
                     platform::NodeMemory& memory);

/// What a model sees of some events.
struct Inputs {
  Shape shape;
  int scalars_an_event = 0;
  std::size_t events = 0;
  std::vector<float> cells;
  std::vector<float> scalars;
};

/// Reads the cells and scalars of every event of `file`, as `load_data` would. It needs no targets and makes no cuts.
/// Throws InputError.
Inputs load_inputs(DataSpec spec, const std::filesystem::path& file);

}  // namespace qrace::data
