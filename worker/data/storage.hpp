#pragma once

#include <string>
#include <vector>

#include "common/io/hdf5.hpp"

// What HDF5 says of a file's groups, types and filters. All may throw H5::Exception.
namespace qrace::data {

/// With `deep`, also the paths of all members of its groups. Links are listed and not followed.
std::vector<std::string> member_names(const H5::Group& group, bool deep = false);

/// H5I_GROUP, H5I_DATASET or H5I_DATATYPE; H5I_BADID for a link that leads nowhere.
H5I_type_t kind_of_member(const H5::Group& group, const std::string& name);

/// Where a soft or external link points; empty for any other member.
std::string link_target(const H5::Group& group, const std::string& name);

/// Empty for a scalar or a null dataset.
std::vector<hsize_t> extent_of(const H5::DataSet& dataset);

/// Empty unless the type is a table's.
std::vector<std::string> field_names(const H5::DataType& type);
H5::DataType field_type(const H5::DataType& table, std::size_t field);

/// Turns an array type into that of its elements, and returns its axes.
std::vector<hsize_t> unwrap_array(H5::DataType& type);

/// Integers and floats, and booleans as h5py and PyTables store them: enumerations, and fields of 8 bits.
bool is_numeric(const H5::DataType& type);

/// "float32", "uint8", "text"
std::string type_name(const H5::DataType& type);

struct Filter {
  H5Z_filter_t number = 0;
  std::string name;
};
std::vector<Filter> filters_of(const H5::DSetCreatPropList& creation);

}  // namespace qrace::data
