#include "worker/data/array.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <cmath>
#include <numeric>
#include <ranges>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "worker/data/storage.hpp"

namespace qrace::data {
namespace {

constexpr double kMostValuesAnEvent = 1e8;
/// A block that stays in the cache is fastest. Whole chunks are worth more, as a split one is unpacked twice.
constexpr std::size_t kBlockBytes = 1 << 19;
constexpr std::size_t kLargestBlockBytes = 1 << 28;

bool is_narrow_float(const H5::DataType& type) {
  return type.getClass() == H5T_FLOAT && type.getSize() <= sizeof(float);
}

[[noreturn]] void reject_missing(const std::string& label, const std::string& part,
                                 const std::vector<std::string>& known) {
  auto cure = did_you_mean(part, known);
  if (cure.empty()) {
    cure = known.empty() || known.size() > 12 ? "; `qrace inspect` lists the file"
                                              : fmt::format("; the names there are {}", fmt::join(known, ", "));
  }
  throw InputError("{} is not in the file{}", label, cure);
}

/// Follows `parts` through groups and links, and leaves those that come after the dataset.
H5::DataSet open_dataset(const H5::H5File& file, std::vector<std::string>& parts, const std::string& label) {
  for (auto group = file.openGroup("/"); !parts.empty();) {
    const auto part = parts.front();
    parts.erase(parts.begin());
    if (!group.nameExists(part)) reject_missing(label, part, member_names(group));
    const auto kind = kind_of_member(group, part);
    if (kind == H5I_DATASET) return group.openDataSet(part);
    if (kind != H5I_GROUP) {
      throw InputError("{} is a link to {}, which cannot be opened; put that in place", label,
                       link_target(group, part));
    }
    group = group.openGroup(part);
  }
  throw InputError("{} is a group; name a dataset in it, which `qrace inspect` lists", label);
}

}  // namespace

Array::Array(const H5::H5File& file, std::string name) : label_(fmt::format("{}: \"{}\"", file.getFileName(), name)) {
  try {
    boost::split(fields_, name, [](char letter) { return letter == '/'; });
    std::erase(fields_, "");
    dataset_ = open_dataset(file, fields_, label_);
    auto type = dataset_.getDataType();
    for (const auto& field : fields_) {
      const auto known = field_names(type);
      const auto found = std::ranges::find(known, field);
      if (found == known.end()) reject_missing(label_, field, known);
      type = field_type(type, found - known.begin());
    }
    if (const auto known = field_names(type); !known.empty()) {
      throw InputError("{} is a table; name one of its fields, such as \"{}/{}\"", label_, name, known[0]);
    }
    element_ = unwrap_array(type);
    if (!is_numeric(type)) throw InputError("{} holds {} values; name a dataset of numbers", label_, type_name(type));
    number_ = type;

    const auto extent = extent_of(dataset_);
    if (extent.empty() || std::ranges::count(extent, 0) > 0) {
      throw InputError("{} has no events; name a dataset whose first axis counts them", label_);
    }
    events_ = extent[0];
    dimensions_.assign(extent.begin() + 1, extent.end());
    dimensions_.insert(dimensions_.end(), element_.begin(), element_.end());
    if (std::accumulate(dimensions_.begin(), dimensions_.end(), 1.0, std::multiplies()) > kMostValuesAnEvent) {
      throw InputError("{} has {} values an event, and the limit is {}; its first axis must count events", label_,
                       shape_text(dimensions_), with_commas(kMostValuesAnEvent));
    }
    if (const auto fault = storage_fault(dataset_); !fault.empty()) throw InputError("{} {}", label_, fault);
  } catch (const H5::Exception&) {
    throw InputError("{} cannot be opened, as the file is damaged; copy it again", label_);
  }
}

std::size_t Array::events_a_block(std::size_t event_bytes) const {
  const std::size_t chunk = events_a_chunk(dataset_);
  const std::size_t chunks = std::max<std::size_t>(1, kBlockBytes / event_bytes / chunk);
  return std::min<std::size_t>({chunks * chunk, events_, 1 + kLargestBlockBytes / event_bytes});
}

template <class Number>
void Array::read_as(const H5::PredType& number, const Visit& visit) const {
  // The type in memory has the one field, under the same names, and HDF5 converts the rest.
  H5::DataType type;
  type.copy(number);
  if (!element_.empty()) type = H5::ArrayType(number, static_cast<int>(element_.size()), element_.data());
  for (const auto& field : std::views::reverse(fields_)) {
    const H5::CompType table(type.getSize());
    table.insertMember(field, 0, type);
    type = table;
  }

  const auto width = product(dimensions_);
  const auto block_events = events_a_block(width * sizeof(Number));
  std::vector<Number> block(block_events * width);
  std::vector<double> values(width);
  const auto space = dataset_.getSpace();
  auto count = extent_of(dataset_);
  std::vector<hsize_t> start(count.size());
  for (; start[0] < events_; start[0] += count[0]) {
    count[0] = std::min<hsize_t>(block_events, events_ - start[0]);
    try {
      space.selectHyperslab(H5S_SELECT_SET, count.data(), start.data());
      dataset_.read(block.data(), type, H5::DataSpace(static_cast<int>(count.size()), count.data()), space);
    } catch (const H5::Exception&) {
      throw InputError("{} cannot be read between events {} and {}, as the file is damaged or truncated; copy it again",
                       label_, start[0], start[0] + count[0] - 1);
    }
    for (std::size_t i = 0; i < count[0]; ++i) {
      std::copy_n(&block[i * width], width, values.begin());
      visit(start[0] + i, values);
    }
  }
}

void Array::read(const Visit& visit) const {
  // HDF5 turns bits into no other type, and widens floats far more slowly than a loop does.
  if (number_.getClass() == H5T_BITFIELD) return read_as<std::uint8_t>(H5::PredType::NATIVE_B8, visit);
  if (is_narrow_float(number_)) return read_as<float>(H5::PredType::NATIVE_FLOAT, visit);
  read_as<double>(H5::PredType::NATIVE_DOUBLE, visit);
}

double Array::as_stored(double number) const {
  if (!is_narrow_float(number_)) return number;
  double stored = number;
  H5::PredType::NATIVE_DOUBLE.convert(number_, 1, &stored, nullptr);
  number_.convert(H5::PredType::NATIVE_DOUBLE, 1, &stored, nullptr);
  return std::isnormal(stored) ? stored : number;  // No stored value stands for one beyond the type's range.
}

std::size_t product(std::span<const std::size_t> dimensions) {
  return std::accumulate(dimensions.begin(), dimensions.end(), std::size_t{1}, std::multiplies());
}

std::string shape_text(std::span<const std::size_t> dimensions) {
  return dimensions.empty() ? "1" : fmt::format("{}", fmt::join(dimensions, " × "));
}

}  // namespace qrace::data
