#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/io/file.hpp"

// A file of checksummed records. Each is its payload's size, the payload's CRC-32, a CRC-32 of those eight bytes, and
// the payload. The second checksum tells a damaged size from a record that the end of the file cut short.
namespace qrace {

void append_record(std::string& bytes, std::string_view payload);

/// Reads the records that a file held when the reader was made. The file may be growing.
class RecordReader {
 public:
  explicit RecordReader(const io::File& file) : file_(file), size_(file.size()) {}

  /// The next sound record, valid until the next call. It passes over unsound bytes.
  std::optional<std::string_view> next();

  /// Where unsound bytes first stood before a sound record. Those after the last are no damage but a torn write.
  std::optional<std::uint64_t> damage() const { return damage_; }

 private:
  std::optional<std::string_view> record_at(std::uint64_t offset);
  std::optional<std::string_view> bytes_at(std::uint64_t offset, std::size_t size);

  const io::File& file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::optional<std::uint64_t> damage_;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace qrace
