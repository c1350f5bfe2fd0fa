#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

#include "scheduler/log/log.hpp"

// The payloads of a journal's segment, after its header. docs/formats.md gives their bytes.
namespace qrace {

/// Where an item belongs. Each item has one, so that it is known even if its segment's header is lost.
struct ItemHead {
  std::uint64_t race_identity = 0;  ///< 0 in format 1.
  /// How many Records the log held when this was written. It orders a result and the record that voids it.
  std::uint32_t records_before = 0;

  static auto fields(auto& self) { return std::tie(self.race_identity, self.records_before); }
};

struct JournalItem {
  ItemHead head;
  std::variant<Entry, Record> content;
};

std::string encode_item(ItemHead head, const Entry& entry);
std::string encode_item(ItemHead head, const Record& record);

/// Reads a payload of either format. Throws Error if it ends too soon.
JournalItem decode_item(std::string_view payload);

}  // namespace qrace
