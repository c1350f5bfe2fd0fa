#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/io/file.hpp"

// A file of checksummed frames. Each is its payload's size, the payload's CRC-32, a CRC-32 of those eight bytes, and
// the payload. The second checksum tells a damaged size from a frame that the end of the file cut short.
namespace qrace {

void append_frame(std::string& bytes, std::string_view payload);

/// Reads the frames that a file held when the reader was made. The file may be growing.
class FrameReader {
 public:
  explicit FrameReader(const io::File& file) : file_(file), size_(file.size()) {}

  /// The next sound frame, valid until the next call. It passes over unsound bytes.
  std::optional<std::string_view> next();

  /// Where unsound bytes first stood before a sound frame. Those after the last are no damage but a torn write.
  std::optional<std::uint64_t> damage() const { return damage_; }

  /// Once `next` has given nothing: how many bytes follow the last sound frame.
  std::uint64_t unsound_tail() const { return size_ - std::min(size_, offset_); }

 private:
  std::optional<std::string_view> frame_at(std::uint64_t offset);
  std::optional<std::string_view> bytes_at(std::uint64_t offset, std::size_t size);

  const io::File& file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::optional<std::uint64_t> damage_;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace qrace
