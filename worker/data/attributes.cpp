#include "worker/data/attributes.hpp"

#include <boost/algorithm/string/split.hpp>
#include <cmath>
#include <cstdint>

#include "common/base/error.hpp"
#include "worker/data/storage.hpp"

namespace qrace::data {
namespace {

constexpr hssize_t kMostColumns = 10'000'000;

std::vector<double> number_attribute(const H5::DataSet& dataset, const char* name, const std::string& label) {
  if (!dataset.attrExists(name)) return {};
  const auto attribute = dataset.openAttribute(name);
  std::vector<double> numbers(attribute.getSpace().getSimpleExtentNpoints());
  if (!is_numeric(attribute.getDataType()) || numbers.empty()) {
    throw InputError("{} has an attribute {} that is no number; correct or remove it", label, name);
  }
  attribute.read(H5::PredType::NATIVE_DOUBLE, numbers.data());
  return numbers;
}

/// The names of a block in pandas' "fixed" format: texts of one length, or whole numbers.
std::vector<std::string> read_names(const H5::DataSet& dataset) {
  const auto type = dataset.getDataType();
  const auto count = dataset.getSpace().getSimpleExtentNpoints();
  std::vector<std::string> names;
  if (count > kMostColumns) return names;
  if (type.getClass() == H5T_INTEGER) {
    std::vector<std::int64_t> numbers(count);
    dataset.read(numbers.data(), H5::PredType::NATIVE_INT64);
    for (const auto number : numbers) names.push_back(std::to_string(number));
  } else if (type.getClass() == H5T_STRING && !type.isVariableStr()) {
    std::string bytes(count * type.getSize(), '\0');
    dataset.read(bytes.data(), type);
    for (std::size_t at = 0; at < bytes.size(); at += type.getSize()) {
      const auto padded = bytes.substr(at, type.getSize());
      names.push_back(padded.substr(0, padded.find('\0')));
    }
  }
  return names;
}

/// pandas' "table" format has the names as a list in pickle's protocol 0, a line each: V for a text, I for a number.
std::vector<std::string> pickled_names(const std::string& pickle) {
  std::vector<std::string> lines;
  boost::split(lines, pickle, [](char letter) { return letter == '\n'; });
  std::vector<std::string> names;
  for (std::string_view line : lines) {
    if (line.starts_with('a')) line.remove_prefix(1);
    if (line.starts_with('V') || line.starts_with('I')) names.emplace_back(line.substr(1));
  }
  return names;
}

}  // namespace

std::string text_attribute(const H5::H5Object& object, const std::string& name) {
  if (!object.attrExists(name)) return {};
  const auto attribute = object.openAttribute(name);
  if (attribute.getTypeClass() != H5T_STRING || attribute.getSpace().getSimpleExtentNpoints() != 1) return {};
  std::string text;
  attribute.read(attribute.getDataType(), text);
  return text;
}

Packing read_packing(const H5::DataSet& dataset, const std::string& label) {
  const auto one_number = [&](const char* name, double fallback) {
    const auto numbers = number_attribute(dataset, name, label);
    if (numbers.size() > 1) throw InputError("{} has an attribute {} with several values; give it one", label, name);
    return numbers.empty() ? fallback : numbers[0];
  };
  Packing packing{.scale = one_number("scale_factor", 1), .offset = one_number("add_offset", 0)};
  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const double mask : number_attribute(dataset, name, label)) {
      if (!std::isnan(mask)) packing.masks.push_back(mask);
    }
  }
  return packing;
}

std::vector<FrameColumn> frame_columns(const H5::Group& group) {
  std::vector<FrameColumn> columns;
  const auto add = [&](const std::vector<std::string>& names, const std::string& block) {
    for (std::size_t place = 0; place < names.size(); ++place) columns.push_back({names[place], block, place});
  };
  const auto kind = text_attribute(group, "pandas_type");
  if (kind == "frame") {
    for (int block = 0; group.nameExists(fmt::format("block{}_items", block)); ++block) {
      add(read_names(group.openDataSet(fmt::format("block{}_items", block))), fmt::format("block{}_values", block));
    }
  } else if (kind == "frame_table" && group.nameExists("table")) {
    const auto table = group.openDataSet("table");
    const auto fields = field_names(table.getDataType());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i] == "index") continue;
      auto type = field_type(table.getDataType(), i);
      const auto axes = unwrap_array(type);
      const auto names = pickled_names(text_attribute(table, fields[i] + "_kind"));
      if (names.size() == (axes.empty() ? 1 : axes[0])) add(names, "table/" + fields[i]);
    }
  }
  return columns;
}

}  // namespace qrace::data
