#include "worker/data/storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <set>
#include <utility>

#include "common/base/error.hpp"
#include "worker/data/lzf.hpp"

namespace qrace::data {
namespace {

/// Wraps a type that the C interface made.
H5::DataType adopt(hid_t id) {
  H5::DataType type(id);
  H5Tclose(id);
  return type;
}

std::string missing_filter(const H5::DSetCreatPropList& creation) {
  register_lzf();
  for (const auto& filter : filters_of(creation)) {
    if (H5Zfilter_avail(filter.number) > 0) continue;
    return fmt::format(
        "needs HDF5 filter {} ({}); set HDF5_PLUGIN_PATH to the folder of its plugin, or rewrite the file with gzip",
        filter.number, filter.name);
  }
  return {};
}

/// A name in a virtual dataset's mapping; empty if it is a pattern, whose extent follows the files that exist.
std::string source_name(ssize_t (*get)(hid_t, std::size_t, char*, std::size_t), hid_t creation, std::size_t source) {
  std::string name(std::max<ssize_t>(0, get(creation, source, nullptr, 0)), '\0');
  get(creation, source, name.data(), name.size() + 1);
  if (boost::replace_all_copy(name, "%%", "").find("%b") != std::string::npos) return {};
  return boost::replace_all_copy(name, "%%", "%");
}

/// Searches as HDF5 does: an absolute path as it is; then under its prefix, beside the virtual file, and here.
std::filesystem::path find_source(const H5::DataSet& dataset, std::filesystem::path source) {
  std::filesystem::path own = dataset.getFileName();
  if (source == ".") return own;
  std::error_code ignored;
  if (source.is_absolute() && !exists(source, ignored)) source = source.filename();
  std::string prefix(4096, '\0');
  prefix.resize(std::clamp<ssize_t>(
      H5Pget_virtual_prefix(dataset.getAccessPlist().getId(), prefix.data(), prefix.size()), 0, 4095));
  for (const auto& folder : {std::filesystem::path(prefix.empty() ? own.parent_path().string() : prefix),
                             own.parent_path(), std::filesystem::path(), canonical(own, ignored).parent_path()}) {
    if (exists(folder / source, ignored)) return folder / source;
  }
  return source;
}

using Axes = std::array<hsize_t, H5S_MAX_RANK>;

/// Whether any chunk was written of those whose first event is `corner[0]`.
bool has_chunk(const H5::DataSet& dataset, const std::vector<hsize_t>& extent, const Axes& chunk, Axes corner) {
  while (true) {
    hsize_t bytes = 0;
    if (H5Dget_chunk_storage_size(dataset.getId(), corner.data(), &bytes) >= 0 && bytes > 0) return true;
    std::size_t axis = extent.size() - 1;
    for (; axis > 0 && (corner[axis] += chunk[axis]) >= extent[axis]; --axis) corner[axis] = 0;
    if (axis == 0) return false;
  }
}

/// Events that lie in no written chunk. One chunk is enough, as a writer may skip those of empty cells.
bool has_unwritten_events(const H5::DataSet& dataset, const H5::DSetCreatPropList& creation) {
  if (creation.getLayout() != H5D_CHUNKED) return false;
  Axes chunk{};
  creation.getChunk(chunk.size(), chunk.data());
  const auto extent = extent_of(dataset);
  for (hsize_t first = 0; first < extent[0]; first += chunk[0]) {
    if (!has_chunk(dataset, extent, chunk, {first})) return true;
  }
  return false;
}

std::size_t count_mappings(hid_t creation) {
  std::size_t count = 0;
  H5Pget_virtual_count(creation, &count);
  return count;
}

/// The first event of a virtual dataset to which no source gives a value; `events` if there is none.
hsize_t first_unmapped_event(hid_t creation, hsize_t events) {
  std::vector<std::pair<hsize_t, hsize_t>> ranges;
  for (std::size_t i = 0; i < count_mappings(creation); ++i) {
    const hid_t space = H5Pget_virtual_vspace(creation, i);
    Axes start{};
    Axes stride{};
    Axes count{};
    Axes block{};
    if (H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data()) >= 0) {
      if (count[0] > 1 && stride[0] == block[0]) block[0] *= std::min(std::exchange(count[0], 1), events);
      for (hsize_t first = start[0]; count[0]-- > 0 && first < events; first += stride[0]) {
        ranges.emplace_back(first, first + std::min(block[0], events));
      }
    } else if (Axes last{}; H5Sget_select_bounds(space, start.data(), last.data()) >= 0) {
      ranges.emplace_back(start[0], last[0] + 1);
    }
    H5Sclose(space);
  }
  std::ranges::sort(ranges);
  hsize_t mapped = 0;
  for (const auto& [first, end] : ranges) {
    if (first <= mapped) mapped = std::max(mapped, end);
  }
  return std::min(mapped, events);
}

/// The file and the name of each source of a virtual dataset, without those that are patterns.
std::set<std::pair<std::string, std::string>> sources_of(hid_t creation) {
  std::set<std::pair<std::string, std::string>> sources;
  for (std::size_t i = 0; i < count_mappings(creation); ++i) {
    const auto file = source_name(H5Pget_virtual_filename, creation, i);
    const auto name = source_name(H5Pget_virtual_dsetname, creation, i);
    if (!file.empty() && !name.empty()) sources.emplace(file, name);
  }
  return sources;
}

std::string fault_at_depth(const H5::DataSet& dataset, int depth);

std::string virtual_fault(const H5::DataSet& dataset, hid_t creation, int depth) {
  constexpr int kDeepest = 8;
  if (depth > kDeepest) return "is its own source; write it again";
  if (const auto extent = extent_of(dataset); !extent.empty()) {
    if (const auto event = first_unmapped_event(creation, extent[0]); event < extent[0]) {
      return fmt::format("is virtual, and has no source for event {}; write it again with every event mapped", event);
    }
  }
  for (const auto& [file, name] : sources_of(creation)) {
    std::string fault = "cannot be opened; put it in place";
    try {
      fault = fault_at_depth(io::open_hdf5(find_source(dataset, file)).openDataSet(name), depth + 1);
    } catch (const InputError&) {     // NOLINT(bugprone-empty-catch): `fault` says it.
    } catch (const H5::Exception&) {  // NOLINT(bugprone-empty-catch)
    }
    if (!fault.empty())
      return depth ? fault : fmt::format("is virtual, and its source \"{}\" in {} {}", name, file, fault);
  }
  return {};
}

std::string fault_at_depth(const H5::DataSet& dataset, int depth) {
  const auto creation = dataset.getCreatePlist();
  if (creation.getLayout() == H5D_VIRTUAL) return virtual_fault(dataset, creation.getId(), depth);
  const bool has_own_fill = creation.isFillValueDefined() == H5D_FILL_VALUE_USER_DEFINED;
  if (!has_own_fill && creation.getExternalCount() == 0 && dataset.getSpace().getSimpleExtentNpoints() > 0) {
    if (dataset.getStorageSize() == 0) return "was created and never written; write the file again";
    if (has_unwritten_events(dataset, creation)) {
      return "has events that were never written, as when its writer is cut short; write the file again";
    }
  }
  return missing_filter(creation);
}

}  // namespace

std::vector<std::string> member_names(const H5::Group& group, bool deep) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  const auto status = deep ? H5Lvisit(group.getId(), H5_INDEX_NAME, H5_ITER_INC, add, &names)
                           : H5Literate(group.getId(), H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names);
  if (status < 0) throw H5::GroupIException();
  return names;
}

H5I_type_t kind_of_member(const H5::Group& group, const std::string& name) {
  const hid_t member = H5Oopen(group.getId(), name.c_str(), H5P_DEFAULT);
  if (member < 0) {
    if (link_target(group, name).empty()) throw H5::GroupIException();
    return H5I_BADID;
  }
  const auto kind = H5Iget_type(member);
  H5Oclose(member);
  return kind;
}

std::string link_target(const H5::Group& group, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(group.getId(), name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) return {};
  std::vector<char> value(link.u.val_size + 1);
  H5Lget_val(group.getId(), name.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
  const char* file = nullptr;
  const char* path = nullptr;
  if (link.type != H5L_TYPE_EXTERNAL || H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &file, &path) < 0) {
    return fmt::format("\"{}\"", value.data());
  }
  return fmt::format("\"{}\" in {}", path, file);
}

std::vector<hsize_t> extent_of(const H5::DataSet& dataset) {
  const auto space = dataset.getSpace();
  std::vector<hsize_t> extent(space.getSimpleExtentNdims());
  space.getSimpleExtentDims(extent.data());
  return extent;
}

std::vector<std::string> field_names(const H5::DataType& type) {
  std::vector<std::string> names;
  if (type.getClass() != H5T_COMPOUND) return names;
  const H5::CompType table(type.getId());
  names.resize(table.getNmembers());
  for (unsigned i = 0; i < names.size(); ++i) names[i] = table.getMemberName(i);
  return names;
}

H5::DataType field_type(const H5::DataType& table, std::size_t field) {
  return adopt(H5Tget_member_type(table.getId(), static_cast<unsigned>(field)));
}

std::vector<hsize_t> unwrap_array(H5::DataType& type) {
  if (type.getClass() != H5T_ARRAY) return {};
  std::vector<hsize_t> axes(H5Tget_array_ndims(type.getId()));
  H5Tget_array_dims2(type.getId(), axes.data());
  type = adopt(H5Tget_super(type.getId()));
  return axes;
}

bool is_numeric(const H5::DataType& type) {
  const auto kind = type.getClass();
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM || (kind == H5T_BITFIELD && type.getSize() == 1);
}

std::string type_name(const H5::DataType& type) {
  switch (type.getClass()) {
    case H5T_INTEGER:
      return fmt::format("{}int{}", H5Tget_sign(type.getId()) == H5T_SGN_NONE ? "u" : "", 8 * type.getSize());
    case H5T_FLOAT:
      return fmt::format("float{}", 8 * type.getSize());
    case H5T_ENUM:
      return "enum";
    case H5T_BITFIELD:
      return fmt::format("bits{}", 8 * type.getSize());
    case H5T_STRING:
      return "text";
    case H5T_VLEN:
      return "ragged";
    case H5T_COMPOUND:
      return "table";
    case H5T_REFERENCE:
      return "reference";
    default:
      return "opaque";
  }
}

std::vector<Filter> filters_of(const H5::DSetCreatPropList& creation) {
  std::vector<Filter> filters(creation.getNfilters());
  for (unsigned i = 0; i < filters.size(); ++i) {
    std::array<char, 100> name{};
    std::size_t parameters = 0;
    const auto number =
        H5Pget_filter2(creation.getId(), i, nullptr, &parameters, nullptr, name.size() - 1, name.data(), nullptr);
    const std::string full = number == H5Z_FILTER_DEFLATE ? "gzip" : name[0] ? name.data() : "unnamed";
    filters[i] = {number, full.substr(0, full.find(';'))};  // Plugins add their home page.
  }
  return filters;
}

std::size_t events_a_chunk(const H5::DataSet& dataset) {
  const auto creation = dataset.getCreatePlist();
  Axes chunk{1};
  if (creation.getLayout() == H5D_CHUNKED) creation.getChunk(chunk.size(), chunk.data());
  if (creation.getLayout() != H5D_VIRTUAL) return chunk[0];
  std::size_t longest = 1;
  for (const auto& [file, name] : sources_of(creation.getId())) {
    longest = std::max(longest, events_a_chunk(io::open_hdf5(find_source(dataset, file)).openDataSet(name)));
  }
  return longest;
}

std::string storage_fault(const H5::DataSet& dataset) { return fault_at_depth(dataset, 0); }

}  // namespace qrace::data
