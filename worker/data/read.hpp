#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "worker/data/source.hpp"

// Reads the values of one file's events, and checks them. All throw an InputError that names the file and the event.
namespace qrace::data {

/// The events of a file that are read.
struct Selection {
  const DataSpec& spec;
  const std::vector<bool>& passes;  ///< Empty for all.
  std::string_view cure;            ///< For a bad value among them.
  std::string_view cure_of_empty;   ///< How to declare empty events; it is followed by their share.

  bool has(std::size_t event) const { return passes.empty() || passes[event]; }
};

/// Checks a value, and gives what to store.
using Convert = std::function<double(const Column& column, std::size_t event, double value)>;

/// Puts columns side by side.
void read_table(std::span<const Column> columns, const Selection& selection, float* table, const Convert& convert);

void read_inputs(const Source& source, const CellMap& map, const Selection& selection, float* cells, float* scalars);

}  // namespace qrace::data
