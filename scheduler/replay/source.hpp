#pragma once

#include <filesystem>

#include "common/base/settings.hpp"
#include "scheduler/replay/table.hpp"

namespace qrace {

/// A file to replay.
struct TableSource {
  Table table;
  Json guarantee = Json::object();  ///< A log's [guarantee] table, if its rule certifies.
};

/// Reads a CSV table, or the counted losses of a race's log. Throws InputError.
TableSource read_table_source(const std::filesystem::path& file, const TableFormat& format = {});

}  // namespace qrace
