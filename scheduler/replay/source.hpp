#pragma once

#include <filesystem>

#include "common/base/settings.hpp"
#include "common/study/race_config.hpp"
#include "scheduler/replay/table.hpp"

namespace qrace {

/// A file to replay.
struct TableSource {
  Table table;                      ///< Of the user's own numbers, until `orient` makes them losses.
  Json guarantee = Json::object();  ///< A log's [guarantee] table, or only its direction if its rule certifies nothing.
};

/// Reads a CSV table, or the counted losses of a race's log. Throws InputError.
TableSource read_table_source(const std::filesystem::path& file, const TableFormat& format = {});

/// Turns scores into losses, or back. A failed run stays +∞.
void orient(Table& table, const study::Guarantee& guarantee);

}  // namespace qrace
