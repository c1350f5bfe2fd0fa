#include "worker/data/inventory.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "worker/data/draft.hpp"
#include "worker/data/storage.hpp"

namespace qrace::data {
namespace {

/// Adds an item of this type and, if that is a table, one for each field.
void add_typed(protocol::Inventory::Item item, H5::DataType type, std::vector<protocol::Inventory::Item>& items) {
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

void add_member(const H5::H5File& file, const std::string& name, std::vector<protocol::Inventory::Item>& items) {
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
  const auto creation = dataset.getCreatePlist();
  if (creation.getLayout() == H5D_VIRTUAL) storage.emplace_back("virtual");
  for (const auto& filter : filters_of(creation)) storage.push_back(filter.name);
  const auto extent = extent_of(dataset);
  add_typed({.name = name,
             .shape = {extent.begin(), extent.end()},
             .storage = fmt::format("{}", fmt::join(storage, ", ")),
             .fault = storage_fault(dataset)},
            dataset.getDataType(), items);
}

}  // namespace

protocol::Inventory take_inventory(const std::filesystem::path& file) {
  const auto opened = io::open_hdf5(file);
  protocol::Inventory inventory;
  std::vector<std::string> names;
  try {
    names = member_names(opened, true);
  } catch (const H5::Exception&) {
    throw InputError("{}: the groups of this HDF5 file are damaged; copy it again", file.string());
  }
  for (const auto& name : names) {
    try {
      add_member(opened, name, inventory.items);
    } catch (const H5::Exception&) {
      inventory.items.push_back({.name = name, .type = "unknown", .fault = "cannot be opened"});
    }
  }
  try {
    inventory.study = draft_study(file, inventory.items);
  } catch (const InputError& error) {
    inventory.why_no_study = error.what();
  }
  return inventory;
}

}  // namespace qrace::data
