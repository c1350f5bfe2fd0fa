#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/base/error.hpp"
#include "common/io/hdf5.hpp"
#include "common/io/output_file.hpp"

// Plain values in plain HDF5. ArchiveWriter and ArchiveReader have the same methods, so one function template
// describes a file's layout for both. Columns are checksummed, and their texts are fixed-width UTF-8.
namespace qrace::io {

template <class T>
const H5::PredType& native_type() {
  using H5::PredType;
  if constexpr (std::is_enum_v<T>) {
    return native_type<std::underlying_type_t<T>>();
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? PredType::NATIVE_FLOAT : PredType::NATIVE_DOUBLE;
  } else if constexpr (std::is_signed_v<T>) {
    static_assert(sizeof(T) >= 4);
    return sizeof(T) == 4 ? PredType::NATIVE_INT32 : PredType::NATIVE_INT64;
  } else {
    static_assert(sizeof(T) != 2);
    return sizeof(T) == 1 ? PredType::NATIVE_UINT8 : sizeof(T) == 4 ? PredType::NATIVE_UINT32 : PredType::NATIVE_UINT64;
  }
}

/// The type of the member that `Member` picks from each of `Rows`.
template <class Rows, class Member>
using ColumnType = std::remove_cvref_t<std::invoke_result_t<Member, typename Rows::value_type&>>;

class ArchiveWriter {
 public:
  explicit ArchiveWriter(const H5::Group& group) : group_(group) {}

  const H5::Group& handle() const { return group_; }
  ArchiveWriter group(const char* name) const { return ArchiveWriter(group_.createGroup(name)); }

  void attribute(const char* name, const std::string& value) const;
  template <class T>
  void attribute(const char* name, const T& value) const {
    group_.createAttribute(name, native_type<T>(), H5::DataSpace()).write(native_type<T>(), &value);
  }

  /// One dataset, with the `member` of each of `rows`.
  template <class Rows, class Member = std::identity>
  void column(const char* name, const Rows& rows, Member member = {}) const {
    using T = ColumnType<Rows, Member>;
    if constexpr (std::is_same_v<T, std::string>) {
      std::vector<std::string_view> texts;
      texts.reserve(rows.size());
      for (const auto& row : rows) texts.push_back(std::invoke(member, row));
      write_texts(name, texts);
    } else {
      std::vector<T> values(rows.size());
      std::ranges::transform(rows, values.begin(), member);
      write(name, native_type<T>(), values.data(), values.size());
    }
  }

  /// One dataset of texts whose lengths may differ widely. It has no checksum.
  void long_texts(const char* name, const std::vector<std::string>& texts) const;

  /// One dataset of rows × `width`; with a width of 1, a column.
  void table(const char* name, std::span<const double> values, std::size_t width) const;

 private:
  H5::DataSet create(const char* name, const H5::DataType& type, std::size_t count) const;
  void write(const char* name, const H5::DataType& type, const void* values, std::size_t count) const;
  void write_texts(const char* name, const std::vector<std::string_view>& texts) const;

  H5::Group group_;
};

/// Throws an Error that names whatever is missing or fails its checksum.
class ArchiveReader {
 public:
  explicit ArchiveReader(const H5::Group& group) : group_(group) {}

  ArchiveReader group(const char* name) const;

  /// The names of the group's datasets and groups.
  std::vector<std::string> names() const;

  void long_texts(const char* name, std::vector<std::string>& texts) const;

  bool has_attribute(const char* name) const { return group_.attrExists(name); }
  void attribute(const char* name, std::string& value) const;
  template <class T>
  void attribute(const char* name, T& value) const {
    read_attribute(name, native_type<T>(), &value);
  }

  /// The first column read into `rows` sizes it, and the others must agree.
  template <class Rows, class Member = std::identity>
  void column(const char* name, Rows& rows, Member member = {}) const {
    using T = ColumnType<Rows, Member>;
    std::vector<T> values;
    if constexpr (std::is_same_v<T, std::string>) {
      values = read_texts(name);
    } else {
      read(name, native_type<T>(), [&](std::size_t count) { return values.resize(count), values.data(); });
    }
    if (rows.empty()) rows.resize(values.size());
    if (rows.size() != values.size()) throw Error("{} is not as long as the columns beside it", path_of(name));
    auto value = values.begin();
    for (auto& row : rows) std::invoke(member, row) = std::move(*value++);
  }

 private:
  std::string path_of(const char* name) const;
  void read_attribute(const char* name, const H5::DataType& type, void* value) const;
  void read(const char* name, const H5::DataType& type, const std::function<void*(std::size_t)>& allocate) const;
  std::vector<std::string> read_texts(const char* name) const;

  H5::Group group_;
};

/// Hands `take` a column's bytes as `type`, some whole rows at a time. Throws H5::Exception.
void read_in_pieces(const H5::DataSet& dataset, const H5::DataType& type,
                    const std::function<void(std::string_view)>& take);

/// Writes an HDF5 file through `fill`, with checksums on its structure. The caller commits it.
void write_archive(OutputFile& file, const std::function<void(const ArchiveWriter&)>& fill);

}  // namespace qrace::io
