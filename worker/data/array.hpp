#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/io/hdf5.hpp"

namespace qrace::data {

/// A numeric dataset, or a numeric field of a table, whose first axis counts events.
class Array {
 public:
  using Visit = std::function<void(std::size_t event, std::span<const double> values)>;

  /// `name` is a path, which goes on into a table's fields: "run/events/energy". Throws an InputError that names the
  /// file and the array if it is missing, holds no numbers, or cannot be read in full.
  Array(const H5::H5File& file, std::string name);

  std::size_t events() const { return events_; }
  /// The axes of one event; none for a single number.
  const std::vector<std::size_t>& dimensions() const { return dimensions_; }
  /// `showers.h5: "energy"`, to begin a message.
  const std::string& label() const { return label_; }

  /// What `number` would be read as, had it been stored here: 0.3 is a little more in 32 bits. Whole types leave it.
  double as_stored(double number) const;

  /// Visits all events in order, holding only a block of them in memory. Throws InputError.
  void read(const Visit& visit) const;

 private:
  template <class Number>
  void read_as(const H5::PredType& number, const Visit& visit) const;
  std::size_t events_a_block(std::size_t event_bytes) const;

  std::string label_;
  H5::DataSet dataset_;
  std::vector<std::string> fields_;  ///< From the outermost table inwards.
  std::vector<hsize_t> element_;     ///< The axes of an array type, which end `dimensions_`.
  H5::DataType number_;              ///< Of one value in the file.
  std::size_t events_ = 0;
  std::vector<std::size_t> dimensions_;
};

std::size_t product(std::span<const std::size_t> dimensions);

/// "15 × 15"
std::string shape_text(std::span<const std::size_t> dimensions);

}  // namespace qrace::data
