#pragma once

#include <string>
#include <vector>

#include "common/io/hdf5.hpp"

// What netCDF, xarray, pandas and PyTables declare in a file's attributes. All may throw H5::Exception.
namespace qrace::data {

/// Empty unless `object` has this attribute, and it is one text.
std::string text_attribute(const H5::H5Object& object, const std::string& name);

/// The CF conventions: a value is `scale_factor` times the stored one, plus `add_offset`, and is missing where the
/// stored one is `_FillValue` or `missing_value`.
struct Packing {
  double scale = 1;
  double offset = 0;
  std::vector<double> masks;

  bool is_plain() const { return scale == 1 && offset == 0 && masks.empty(); }
};

/// Throws an InputError, which begins with `label`, if an attribute is no number.
Packing read_packing(const H5::DataSet& dataset, const std::string& label);

/// A column of a pandas DataFrame, which `to_hdf` stores in blocks of columns of one type.
struct FrameColumn {
  std::string name;
  std::string block;  ///< The array, within the frame's group.
  std::size_t place = 0;
};

/// None unless `group` is a DataFrame's. The columns of a block stand together, in their order.
std::vector<FrameColumn> frame_columns(const H5::Group& group);

}  // namespace qrace::data
