#include "worker/data/array.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <cmath>
#include <numeric>
#include <ranges>
#include <type_traits>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "worker/data/location.hpp"
#include "worker/data/storage.hpp"

namespace qrace::data {
namespace {

constexpr double kMostValuesAnEvent = 1e8;
/// A block that stays in the cache is fastest. Whole chunks are worth more, as a split one is unpacked twice.
constexpr std::size_t kBlockBytes = 1 << 19;
constexpr std::size_t kLargestBlockBytes = 1 << 28;
/// Where events are last, each value of an event is read apart, for this many bytes of a block.
constexpr std::size_t kReversedRunBytes = 1 << 16;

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
    if (!group.nameExists(part)) {
      auto known = member_names(group);
      for (const auto& column : frame_columns(group)) known.push_back(column.name);
      reject_missing(label, part, known);
    }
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

std::size_t find_event_axis(const std::vector<hsize_t>& extent, EventAxis axis) {
  if (extent == std::vector<hsize_t>{axis.events, 1}) return 0;
  return axis.is_last || extent == std::vector<hsize_t>{1, axis.events} ? extent.size() - 1 : 0;
}

template <class Stored>
Stored fill_value(const H5::DataSet& dataset, const H5::DataType& type) {
  const auto creation = dataset.getCreatePlist();
  std::vector<Stored> element(type.getSize() / sizeof(Stored));
  if (creation.isFillValueDefined() != H5D_FILL_VALUE_USER_DEFINED) return 0;
  return H5Pget_fill_value(creation.getId(), type.getId(), element.data()) < 0 ? 0 : element[0];
}

template <class Stored>
Content content_of(std::span<const Stored> values, Stored fill) {
  const Stored first = values[values.size() / 2];
  if (first != 0 && first != fill) return Content::values;
  unsigned differ = 0;  // Without an early exit, the loop is vectorised.
  for (const Stored value : values) differ |= value != first;
  return differ ? Content::values : first == 0 ? Content::zeros : Content::own_fill;
}

template <class Stored, class Number>
void unpack(std::span<const Stored> stored, const Packing& packing, std::span<Number> values) {
  if (packing.is_plain()) return static_cast<void>(std::ranges::copy(stored, values.begin()));
  for (std::size_t i = 0; i < stored.size(); ++i) values[i] = stored[i] * packing.scale + packing.offset;
  for (const double mask : packing.masks) {
    for (std::size_t i = 0; i < stored.size(); ++i) values[i] = stored[i] == mask ? NAN : values[i];
  }
}

}  // namespace

Array::Array(const H5::H5File& file, std::string name, EventAxis axis)
    : label_(fmt::format("{}: \"{}\"", file.getFileName(), name)) {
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
    if (fields_.empty()) {
      auto packing = read_packing(dataset_, label_);
      for (double& mask : packing.masks) mask = as_stored(mask);
      packing_ = packing;
    }

    const auto extent = extent_of(dataset_);
    if (extent.empty() || std::ranges::count(extent, 0) > 0) {
      throw InputError("{} has no events; name a dataset whose first axis counts them", label_);
    }
    event_axis_ = find_event_axis(extent, axis);
    events_ = extent[event_axis_];
    event_axis_ == 0 ? dimensions_.assign(extent.begin() + 1, extent.end())
                     : dimensions_.assign(extent.rbegin() + 1, extent.rend());
    dimensions_.insert(dimensions_.end(), element_.begin(), element_.end());
    if (std::accumulate(dimensions_.begin(), dimensions_.end(), 1.0, std::multiplies()) > kMostValuesAnEvent) {
      throw InputError(
          "{} has {} values an event, and the limit is {}; if its last axis counts events, set events_last = true",
          label_, shape_text(dimensions_), with_commas(kMostValuesAnEvent));
    }
    if (const auto fault = storage_fault(dataset_); !fault.empty()) throw InputError("{} {}", label_, fault);
  } catch (const H5::Exception&) {
    throw InputError("{} cannot be opened, as the file is damaged; copy it again", label_);
  }
}

std::size_t Array::events_a_block(std::size_t event_bytes) const {
  const std::size_t chunk = events_a_chunk(dataset_, event_axis_);
  const std::size_t bytes = event_axis_ == 0 ? kBlockBytes : kReversedRunBytes * product(dimensions_);
  const std::size_t chunks = std::max<std::size_t>(1, bytes / event_bytes / chunk);
  return std::min<std::size_t>({chunks * chunk, events_, 1 + kLargestBlockBytes / event_bytes});
}

/// It has the one field, under the same names, and HDF5 converts the rest.
H5::DataType Array::memory_type(const H5::PredType& number) const {
  H5::DataType type;
  type.copy(number);
  if (!element_.empty()) type = H5::ArrayType(number, static_cast<int>(element_.size()), element_.data());
  for (const auto& field : std::views::reverse(fields_)) {
    const H5::CompType table(type.getSize());
    table.insertMember(field, 0, type);
    type = table;
  }
  return type;
}

/// Where a block with its events last has each value of its first event.
std::vector<std::size_t> Array::reversed_places(std::size_t block_events) const {
  const auto axes = std::span(dimensions_).first(event_axis_);
  const auto element = product(std::span(dimensions_).subspan(event_axis_));
  std::vector<std::size_t> places(product(dimensions_));
  for (std::size_t value = 0; value < places.size(); ++value) {
    std::size_t rest = value / element;
    std::size_t place = 0;
    for (const auto length : std::views::reverse(axes)) {
      place = place * length + rest % length;
      rest /= length;
    }
    places[value] = place * block_events * element + value % element;
  }
  return places;
}

void Array::read_block(std::size_t first, std::size_t events, const H5::DataType& type, void* block) const {
  try {
    auto count = extent_of(dataset_);
    std::vector<hsize_t> start(count.size());
    start[event_axis_] = first;
    count[event_axis_] = events;
    const auto space = dataset_.getSpace();
    space.selectHyperslab(H5S_SELECT_SET, count.data(), start.data());
    dataset_.read(block, type, H5::DataSpace(static_cast<int>(count.size()), count.data()), space);
  } catch (const H5::Exception&) {
    throw InputError("{} cannot be read between events {} and {}, as the file is damaged or truncated; copy it again",
                     label_, first, first + events - 1);
  }
}

template <class Stored, class Number>
void Array::read_as(const H5::PredType& number, const Visit<Number>& visit, std::vector<Content>* contents) const {
  const auto type = memory_type(number);
  const auto fill = fill_value<Stored>(dataset_, type);
  const auto width = product(dimensions_);
  const auto element = type.getSize() / sizeof(Stored);
  const auto block_events = events_a_block(width * sizeof(Stored));
  std::vector<Stored> block(block_events * width);
  std::vector<Stored> gathered(width);
  std::vector<Number> values(width);
  if (contents) contents->resize(events_);
  for (std::size_t first = 0; first < events_; first += block_events) {
    const auto events = std::min(block_events, events_ - first);
    read_block(first, events, type, block.data());
    const auto places = event_axis_ == 0 ? std::vector<std::size_t>() : reversed_places(events);
    for (std::size_t i = 0; i < events; ++i) {
      for (std::size_t k = 0; k < places.size(); ++k) gathered[k] = block[places[k] + i * element];
      const std::span<const Stored> stored(places.empty() ? &block[i * width] : gathered.data(), width);
      if (contents) (*contents)[first + i] = content_of(stored, fill);
      if constexpr (std::is_same_v<Stored, Number>) {
        if (packing_.is_plain()) {
          visit(first + i, stored);
          continue;
        }
      }
      unpack<Stored, Number>(stored, packing_, values);
      visit(first + i, values);
    }
  }
}

template <class Number>
void Array::read(const Visit<Number>& visit, std::vector<Content>* contents) const {
  using Type = H5::PredType;
  // HDF5 turns bits into no other type, and converts numbers far more slowly than a loop does.
  if (number_.getClass() == H5T_BITFIELD) return read_as<std::uint8_t>(Type::NATIVE_B8, visit, contents);
  if (number_ == Type::NATIVE_UINT8) return read_as<std::uint8_t>(Type::NATIVE_UINT8, visit, contents);
  if (number_ == Type::NATIVE_UINT16) return read_as<std::uint16_t>(Type::NATIVE_UINT16, visit, contents);
  if (number_ == Type::NATIVE_INT16) return read_as<std::int16_t>(Type::NATIVE_INT16, visit, contents);
  if (is_narrow_float(number_)) return read_as<float>(Type::NATIVE_FLOAT, visit, contents);
  read_as<double>(Type::NATIVE_DOUBLE, visit, contents);
}

template void Array::read(const Visit<float>&, std::vector<Content>*) const;
template void Array::read(const Visit<double>&, std::vector<Content>*) const;

double Array::as_stored(double number) const {
  if (packing_.scale != 1 || packing_.offset != 0) {
    // The attributes are often 32-bit floats, so a step that is meant is missed by a little.
    const double step = std::round((number - packing_.offset) / packing_.scale) * packing_.scale + packing_.offset;
    return std::abs(step - number) <= 1e-7 * (std::abs(number) + std::abs(packing_.offset)) ? step : number;
  }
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
