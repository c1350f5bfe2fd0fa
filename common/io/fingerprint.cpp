#include "common/io/fingerprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "common/base/random.hpp"

namespace qrace::io {
namespace {

constexpr std::uint64_t kPieces = 256;
constexpr std::uint64_t kPieceBytes = 1 << 16;

}  // namespace

std::string fingerprint(const std::filesystem::path& file) {
  std::error_code error;
  const std::uint64_t size = file_size(file, error);  // Fails for all but a regular file.
  if (error) return {};
  std::ifstream stream(file, std::ios::binary);
  const auto pieces = std::min(kPieces, (size + kPieceBytes - 1) / kPieceBytes);
  const bool is_whole = size <= kPieces * kPieceBytes;
  Seed hash = size;
  std::string piece;
  for (std::uint64_t i = 0; i < pieces && stream; ++i) {
    const auto offset = is_whole ? i * kPieceBytes : i * (size - kPieceBytes) / (kPieces - 1);
    piece.resize(std::min(kPieceBytes, size - offset));
    stream.seekg(static_cast<std::streamoff>(offset)).read(piece.data(), std::ssize(piece));
    hash = split(hash, piece);
  }
  return stream ? fmt::format("{:016x}", hash) : "";
}

}  // namespace qrace::io
