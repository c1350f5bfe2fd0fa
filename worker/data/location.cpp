#include "worker/data/location.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "worker/data/lzf.hpp"
#include "worker/data/storage.hpp"

namespace qrace::data {
namespace {

using Axes = std::array<hsize_t, H5S_MAX_RANK>;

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

std::string prefix_of(ssize_t (*get)(hid_t, char*, std::size_t), const H5::DataSet& dataset) {
  std::array<char, PATH_MAX> prefix{};
  get(dataset.getAccessPlist().getId(), prefix.data(), prefix.size() - 1);
  return prefix.data();
}

/// Searches as HDF5 does: an absolute path as it is; then under its prefixes, beside the virtual file, and here.
std::filesystem::path find_source(const H5::DataSet& dataset, std::filesystem::path source) {
  std::filesystem::path own = dataset.getFileName();
  if (source == ".") return own;
  std::error_code ignored;
  if (source.is_absolute() && !exists(source, ignored)) source = source.filename();
  std::vector<std::string> folders;
  if (const char* listed = std::getenv("HDF5_VDS_PREFIX")) {
    boost::split(folders, std::string(listed), [](char letter) { return letter == ':'; });
  }
  folders.push_back(prefix_of(H5Pget_virtual_prefix, dataset));
  std::erase(folders, "");
  folders.insert(folders.end(), {own.parent_path(), "", canonical(own, ignored).parent_path()});
  for (const auto& folder : folders) {
    if (exists(folder / source, ignored)) return folder / source;
  }
  return source;
}

/// What a virtual dataset takes from one source: this many values, and places up to `reach` on each axis.
struct Demand {
  hsize_t values = 0;
  Axes reach{};
};

struct Mappings {
  std::map<std::pair<std::string, std::string>, Demand> sources;  ///< By file and name; without patterns.
  double values = 0;                                              ///< Infinite if it grows with its sources.
};

Mappings mappings_of(hid_t creation) {
  Mappings mappings;
  std::size_t count = 0;
  H5Pget_virtual_count(creation, &count);
  for (std::size_t i = 0; i < count; ++i) {
    const hid_t to = H5Pget_virtual_vspace(creation, i);
    const hssize_t values = H5Sget_select_npoints(to);  // Negative for an unlimited selection.
    H5Sclose(to);
    mappings.values += values < 0 ? INFINITY : static_cast<double>(values);
    const auto file = source_name(H5Pget_virtual_filename, creation, i);
    const auto name = source_name(H5Pget_virtual_dsetname, creation, i);
    if (file.empty() || name.empty()) continue;
    auto& demand = mappings.sources[{file, name}];
    if (values <= 0) continue;
    demand.values = std::max<hsize_t>(demand.values, values);
    const hid_t from = H5Pget_virtual_srcspace(creation, i);
    Axes first{};
    Axes last{};
    if (H5Sget_select_type(from) == H5S_SEL_HYPERSLABS && H5Sget_select_bounds(from, first.data(), last.data()) >= 0) {
      std::ranges::transform(demand.reach, last, demand.reach.begin(), [](auto a, auto b) { return std::max(a, b); });
    }
    H5Sclose(from);
  }
  return mappings;
}

bool is_short(const H5::DataSet& source, const Demand& demand) {
  const auto extent = extent_of(source);
  return std::cmp_less(source.getSpace().getSimpleExtentNpoints(), demand.values) ||
         (demand.values > 0 && !std::equal(extent.begin(), extent.end(), demand.reach.begin(), std::greater()));
}

std::string fault_at_depth(const H5::DataSet& dataset, int depth);

std::string virtual_fault(const H5::DataSet& dataset, hid_t creation, int depth) {
  constexpr int kDeepest = 8;
  if (depth > kDeepest) return "is its own source; write it again";
  const auto mappings = mappings_of(creation);
  if (const auto values = dataset.getSpace().getSimpleExtentNpoints(); mappings.values < static_cast<double>(values)) {
    return fmt::format("is virtual, and has a source for only {} of its {}; write it again with every value mapped",
                       with_commas(mappings.values), counted(values, "value"));
  }
  for (const auto& [where, demand] : mappings.sources) {
    const auto& [file, name] = where;
    std::string fault = "cannot be opened; put it in place";
    try {
      const auto source = io::open_hdf5(find_source(dataset, file)).openDataSet(name);
      fault = is_short(source, demand) ? "is shorter than the part that is mapped; complete it, or map less"
                                       : fault_at_depth(source, depth + 1);
    } catch (const InputError&) {     // NOLINT(bugprone-empty-catch): `fault` says it.
    } catch (const H5::Exception&) {  // NOLINT(bugprone-empty-catch)
    }
    if (!fault.empty())
      return depth ? fault : fmt::format("is virtual, and its source \"{}\" in {} {}", name, file, fault);
  }
  return {};
}

std::string external_fault(const H5::DataSet& dataset, const H5::DSetCreatPropList& creation) {
  const std::filesystem::path folder = prefix_of(H5Pget_efile_prefix, dataset);
  hsize_t rest = dataset.getSpace().getSimpleExtentNpoints() * dataset.getDataType().getSize();
  for (int i = 0; i < creation.getExternalCount() && rest > 0; ++i) {
    std::array<char, PATH_MAX> name{};
    off_t offset = 0;
    hsize_t bytes = 0;
    creation.getExternal(i, name.size() - 1, name.data(), offset, bytes);
    bytes = std::min(bytes, rest);
    rest -= bytes;
    const auto file = folder / name.data();
    std::error_code error;
    const auto size = file_size(file, error);
    if (error) {
      return fmt::format("is stored in {}, which cannot be opened; set HDF5_EXTFILE_PREFIX to its folder",
                         file.string());
    }
    if (size < offset + bytes) return fmt::format("is stored in {}, which is truncated; copy it again", file.string());
  }
  return {};
}

std::string fault_at_depth(const H5::DataSet& dataset, int depth) {
  const auto creation = dataset.getCreatePlist();
  if (creation.getLayout() == H5D_VIRTUAL) return virtual_fault(dataset, creation.getId(), depth);
  if (creation.getExternalCount() > 0) return external_fault(dataset, creation);
  if (creation.isFillValueDefined() != H5D_FILL_VALUE_USER_DEFINED && dataset.getStorageSize() == 0 &&
      dataset.getSpace().getSimpleExtentNpoints() > 0) {
    return "was created and never written; write the file again";
  }
  return missing_filter(creation);
}

}  // namespace

std::string storage_fault(const H5::DataSet& dataset) { return fault_at_depth(dataset, 0); }

std::size_t events_a_chunk(const H5::DataSet& dataset, std::size_t axis) {
  const auto creation = dataset.getCreatePlist();
  Axes chunk{};
  if (creation.getLayout() == H5D_CHUNKED) creation.getChunk(chunk.size(), chunk.data());
  std::size_t longest = std::max<std::size_t>(1, chunk[axis]);
  if (creation.getLayout() != H5D_VIRTUAL) return longest;
  for (const auto& [where, demand] : mappings_of(creation.getId()).sources) {
    const auto source = io::open_hdf5(find_source(dataset, where.first)).openDataSet(where.second);
    longest = std::max(longest, events_a_chunk(source, axis));
  }
  return longest;
}

bool lacks_chunks(const H5::DataSet& dataset) {
  const auto creation = dataset.getCreatePlist();
  if (creation.getLayout() != H5D_CHUNKED) return false;
  Axes chunk{};
  creation.getChunk(chunk.size(), chunk.data());
  const auto extent = extent_of(dataset);
  hsize_t all = 1;
  for (std::size_t axis = 0; axis < extent.size(); ++axis) all *= (extent[axis] + chunk[axis] - 1) / chunk[axis];
  hsize_t written = 0;
  return H5Dget_num_chunks(dataset.getId(), dataset.getSpace().getId(), &written) >= 0 && written < all;
}

}  // namespace qrace::data
