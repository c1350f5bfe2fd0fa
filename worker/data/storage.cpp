#include "worker/data/storage.hpp"

#include <fmt/format.h>

#include <array>

namespace qrace::data {
namespace {

/// Wraps a type that the C interface made.
H5::DataType adopt(hid_t id) {
  H5::DataType type(id);
  H5Tclose(id);
  return type;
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

}  // namespace qrace::data
