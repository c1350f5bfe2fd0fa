#include "worker/data/inventory.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "common/base/error.hpp"
#include "worker/data/draft.hpp"
#include "worker/data/location.hpp"
#include "worker/data/roles.hpp"
#include "worker/data/source.hpp"
#include "worker/data/storage.hpp"

namespace qrace::data {
namespace {

/// Adds an item of this type and, if that is a table, one for each field.
void add_typed(Item item, H5::DataType type, std::vector<Item>& items) {
  const auto fields = field_names(type);
  for (const auto axis : unwrap_array(type)) item.shape.push_back(axis);
  item.type = type_name(type);
  item.is_usable =
      is_numeric(type) && item.fault.empty() && !item.shape.empty() && std::ranges::count(item.shape, 0) == 0;
  items.push_back(item);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    add_typed({.name = item.name + '/' + fields[i], .shape = item.shape, .fault = item.fault}, field_type(type, i),
              items);
  }
}

void add_member(const H5::H5File& file, const std::string& name, std::vector<Item>& items) {
  const auto target = link_target(file, name);
  const auto kind = kind_of_member(file, name);
  std::vector<std::string> storage;
  if (!target.empty()) storage.push_back("link to " + target);
  if (kind != H5I_DATASET) {
    if (target.empty()) return;
    items.push_back(
        {.name = name, .type = "link", .storage = "to " + target, .fault = kind == H5I_BADID ? "leads nowhere" : ""});
    return;
  }
  const auto dataset = file.openDataSet(name);
  const auto extent = extent_of(dataset);
  if (text_attribute(dataset, "NAME").starts_with("This is a netCDF dimension but not a netCDF variable")) {
    items.push_back({.name = name, .type = "dimension", .shape = {extent.begin(), extent.end()}});
    return;
  }
  if (dataset.attrExists("scale_factor") || dataset.attrExists("add_offset")) storage.emplace_back("packed");
  const auto creation = dataset.getCreatePlist();
  if (creation.getLayout() == H5D_VIRTUAL) storage.emplace_back("virtual");
  for (const auto& filter : filters_of(creation)) storage.push_back(filter.name);
  add_typed({.name = name,
             .shape = {extent.begin(), extent.end()},
             .storage = fmt::format("{}", fmt::join(storage, ", ")),
             .fault = storage_fault(dataset)},
            dataset.getDataType(), items);
}

/// Puts a DataFrame's columns in the place of its blocks and its row labels, which are the last `items`.
void add_columns(const std::string& frame, const std::vector<FrameColumn>& columns, std::vector<Item>& items) {
  std::map<std::string, Item> members;
  for (; !items.empty() && items.back().name.starts_with(frame + '/'); items.pop_back()) {
    members[items.back().name] = items.back();
  }
  for (const auto& column : columns) {
    auto item = members[frame + '/' + column.block];
    item.block = item.name;
    item.place = column.place;
    item.name = frame + '/' + column.name;
    // pandas pickles a block of texts into one row.
    item.shape.resize(item.is_usable);
    item.storage = fmt::format("pandas, {}[{}]", item.block, item.place);
    items.push_back(item);
  }
}

/// Adds `names[first]` and, if it is a group of pandas or PyTables, all in it. Returns where the next name is.
std::size_t add_next(const H5::H5File& file, std::span<const std::string> names, std::size_t first,
                     std::vector<Item>& items) {
  const auto& name = names[first];
  std::size_t next = first + 1;
  try {
    add_member(file, name, items);
    if (kind_of_member(file, name) != H5I_GROUP) return next;
    const auto group = file.openGroup(name);
    const auto columns = frame_columns(group);
    const bool is_index = text_attribute(group, "CLASS") == "TINDEX";
    const bool is_series = text_attribute(group, "pandas_type").starts_with("series");
    if (columns.empty() && !is_index && !is_series) return next;
    while (next < names.size() && names[next].starts_with(name + '/')) {
      next = is_index ? next + 1 : add_next(file, names, next, items);
    }
    if (!columns.empty()) add_columns(name, columns, items);
    if (is_series) {
      std::erase_if(
          items, [&](const Item& item) { return item.name == name + "/index" || item.name == name + "/table/index"; });
    }
  } catch (const H5::Exception&) {
    items.push_back({.name = name, .type = "unknown", .fault = "cannot be opened"});
  }
  return next;
}

}  // namespace

protocol::Inventory take_inventory(const std::vector<std::string>& paths) {
  const auto files = find_files(paths, "", "path");
  const auto opened = io::open_hdf5(files[0]);
  protocol::Inventory inventory{.files = {files.begin(), files.end()}};
  std::vector<std::string> names;
  try {
    names = member_names(opened, true);
  } catch (const H5::Exception&) {
    throw InputError("{}: the groups of this HDF5 file are damaged; copy it again", files[0].string());
  }
  for (std::size_t next = 0; next < names.size();) next = add_next(opened, names, next, inventory.items);
  try {
    inventory.study = draft_study(paths, files[0], inventory.items);
  } catch (const InputError& error) {
    inventory.why_no_study = error.what();
  }
  return inventory;
}

}  // namespace qrace::data
