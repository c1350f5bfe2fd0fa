#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace qrace::protocol {

/// What an HDF5 file holds, and a study to start from.
struct Inventory {
  /// A dataset, a field of a table, or a link to something else.
  struct Item {
    std::string name;  ///< As a study would name it.
    std::string type;  ///< "float32", "text", "table", "link"
    std::vector<std::uint64_t> shape;
    std::string storage;     ///< Filters and links, in words.
    std::string fault;       ///< Why it cannot be read, and the cure.
    bool is_usable = false;  ///< It has numbers for some events.
    std::string block;       ///< For a column of a DataFrame: the array that holds it, and its place there.
    std::size_t place = 0;
  };

  std::vector<std::string> files;  ///< The items are those of the first.
  std::vector<Item> items;
  std::string study;         ///< The text of a study file; empty if the datasets make none.
  std::string why_no_study;  ///< If they make none.
};

}  // namespace qrace::protocol
