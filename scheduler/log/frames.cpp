#include "scheduler/log/frames.hpp"

#include <algorithm>

#include "common/base/bytes.hpp"
#include "common/io/checksum.hpp"

namespace qrace {
namespace {

using io::checksum;

constexpr std::size_t kHeaderSize = 12;
constexpr std::size_t kCheckedHeaderSize = 8;
constexpr std::size_t kWindowSize = 1 << 20;

std::uint32_t take_word(std::string_view& bytes) {
  std::uint32_t word = 0;
  decode(bytes, word);
  return word;
}

}  // namespace

void append_frame(std::string& bytes, std::string_view payload) {
  encode(bytes, static_cast<std::uint32_t>(payload.size()));
  encode(bytes, checksum(payload));
  encode(bytes, checksum(std::string_view(bytes).substr(bytes.size() - kCheckedHeaderSize)));
  bytes += payload;
}

std::optional<std::string_view> FrameReader::next() {
  for (auto offset = offset_; offset + kHeaderSize <= size_; ++offset) {
    if (const auto payload = frame_at(offset)) {
      if (offset != offset_ && !damage_) damage_ = offset_;
      offset_ = offset + kHeaderSize + payload->size();
      return payload;
    }
  }
  return {};
}

std::optional<std::string_view> FrameReader::frame_at(std::uint64_t offset) {
  auto header = bytes_at(offset, kHeaderSize);
  if (!header) return {};
  const auto expected = checksum(header->substr(0, kCheckedHeaderSize));
  const auto size = take_word(*header);
  const auto payload_checksum = take_word(*header);
  if (take_word(*header) != expected || size == 0) return {};
  const auto payload = bytes_at(offset + kHeaderSize, size);
  if (!payload || checksum(*payload) != payload_checksum) return {};
  return payload;
}

std::optional<std::string_view> FrameReader::bytes_at(std::uint64_t offset, std::size_t size) {
  if (offset + size > size_) return {};
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    window_offset_ = offset;
    window_.resize(std::max(size, kWindowSize));
    window_.resize(file_.read(offset, window_.data(), window_.size()));
    if (window_.size() < size) {
      size_ = offset + window_.size();
      return {};
    }
  }
  return std::string_view(window_).substr(offset - window_offset_, size);
}

}  // namespace qrace
