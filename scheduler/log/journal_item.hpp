#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "scheduler/log/log.hpp"

// The payloads of a journal's segment, after its header. docs/formats.md gives their bytes.
namespace qrace {

struct JournalItem {
  /// How many Records the log held when this was written. It orders a result and the record that voids it.
  std::uint32_t records_before = 0;
  std::variant<Entry, Record> content;
};

std::string encode_item(std::uint32_t records_before, const Entry& entry);
std::string encode_item(std::uint32_t records_before, const Record& record);

/// Reads a payload of either format. Throws Error if it ends too soon.
JournalItem decode_item(std::string_view payload);

}  // namespace qrace
