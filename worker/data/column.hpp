#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "worker/data/array.hpp"

namespace qrace::data {

/// Values that each event of one file has, as a study names them:
///
///     deposits            an Array
///     position[0]         one place on its first axis after the events', not counting axes of length 1
///     position[0:2]       places 0 and 1
///     df/energy           a column of a pandas DataFrame
///     norm(momentum)      one number from any of those; also sum(…) and argmax(…)
class Column {
 public:
  /// Throws a SettingError for `key`, the setting that holds the text.
  Column(const H5::H5File& file, const std::string& text, std::string_view key, EventAxis axis = {});

  std::size_t events() const { return array_.events(); }
  const std::vector<std::size_t>& dimensions() const { return dimensions_; }
  std::size_t width() const { return product(dimensions_); }
  /// `showers.h5: "position[0]"`, to begin a message.
  const std::string& label() const { return label_; }
  const std::string& text() const { return text_; }
  const std::string& key() const { return key_; }
  const Array& array() const { return array_; }

  /// The value that stands for `number` here, to compare with.
  double as_stored(double number) const { return reduce_ ? number : array_.as_stored(number); }

  /// Visits all events in order. Throws InputError.
  void read(const Array::Visit<double>& visit) const { read_as(visit, nullptr); }
  /// The same, as floats or doubles, with what each event has in the whole of the array.
  template <class Number>
  void read_as(const Array::Visit<Number>& visit, std::vector<Content>* contents) const;

 private:
  struct Parts;
  Column(const H5::H5File& file, const std::string& text, std::string_view key, EventAxis axis, const Parts& parts);
  static Parts find_in_frame(const H5::H5File& file, Parts parts);
  static Parts parse(std::string_view text);

  std::string text_;
  std::string key_;
  std::string label_;
  Array array_;
  std::size_t first_ = 0;  ///< The values that it takes of each of the array's events.
  std::size_t count_ = 0;
  double (*reduce_)(std::span<const double>) = nullptr;
  std::vector<std::size_t> dimensions_;
};

}  // namespace qrace::data
