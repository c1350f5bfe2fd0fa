#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/io/hdf5.hpp"
#include "worker/data/attributes.hpp"

namespace qrace::data {

/// Which axis of a dataset counts events.
struct EventAxis {
  bool is_last = false;    ///< Then all axes are read in reverse, as MATLAB and Julia write them.
  std::size_t events = 0;  ///< Those of the file, if known. A 1 × N or N × 1 dataset with as many is a vector.
};

/// What an event has in one array. HDF5 gives the fill value, which is 0 by default, for all that was never written.
enum class Content : std::uint8_t { values, zeros, own_fill };

/// A numeric dataset, or a numeric field of a table. Packed values are unpacked, and masked ones are NaN.
class Array {
 public:
  template <class Number>
  using Visit = std::function<void(std::size_t event, std::span<const Number> values)>;

  /// `name` is a path, which goes on into a table's fields: "run/events/energy". Throws an InputError that names the
  /// file and the array if it is missing, holds no numbers, or cannot be read in full.
  Array(const H5::H5File& file, std::string name, EventAxis axis = {});

  std::size_t events() const { return events_; }
  /// The axes of one event; none for a single number.
  const std::vector<std::size_t>& dimensions() const { return dimensions_; }
  /// `showers.h5: "energy"`, to begin a message.
  const std::string& label() const { return label_; }
  const H5::DataSet& dataset() const { return dataset_; }
  bool has_masks() const { return !packing_.masks.empty(); }

  /// What `number` would be read as, had it been stored here: 0.3 is a little more in 32 bits. Whole types leave it.
  double as_stored(double number) const;

  /// Visits all events in order, as floats or doubles, holding only a block of them in memory. Throws InputError.
  template <class Number>
  void read(const Visit<Number>& visit, std::vector<Content>* contents = nullptr) const;

 private:
  template <class Stored, class Number>
  void read_as(const H5::PredType& number, const Visit<Number>& visit, std::vector<Content>* contents) const;
  H5::DataType memory_type(const H5::PredType& number) const;
  std::size_t events_a_block(std::size_t event_bytes) const;
  std::vector<std::size_t> reversed_places(std::size_t block_events) const;
  void read_block(std::size_t first, std::size_t events, const H5::DataType& type, void* block) const;

  std::string label_;
  H5::DataSet dataset_;
  std::vector<std::string> fields_;  ///< From the outermost table inwards.
  std::vector<hsize_t> element_;     ///< The axes of an array type, which end `dimensions_`.
  H5::DataType number_;              ///< Of one value in the file.
  Packing packing_;
  std::size_t event_axis_ = 0;
  std::size_t events_ = 0;
  std::vector<std::size_t> dimensions_;
};

std::size_t product(std::span<const std::size_t> dimensions);

/// "15 × 15"
std::string shape_text(std::span<const std::size_t> dimensions);

}  // namespace qrace::data
