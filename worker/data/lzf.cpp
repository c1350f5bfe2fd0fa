#include "worker/data/lzf.hpp"

#include <hdf5.h>

#include <cstring>
#include <mutex>
#include <utility>

namespace qrace::data {
namespace {

constexpr H5Z_filter_t kLzfFilter = 32000;
/// Three bytes can stand for 264.
constexpr std::size_t kGreatestRatio = 88;

/// An H5Z_func_t. h5py's third parameter is the size of a chunk, which a filter before this one may have raised.
std::size_t lzf_filter(unsigned flags, std::size_t parameter_count, const unsigned* parameters, std::size_t bytes,
                       std::size_t* capacity, void** buffer) {
  if (!(flags & H5Z_FLAG_REVERSE)) return 0;
  const std::size_t most = bytes * kGreatestRatio;
  for (const std::size_t room : {parameter_count >= 3 && parameters[2] > 0 ? parameters[2] : most, most}) {
    auto* out = static_cast<std::uint8_t*>(H5allocate_memory(room, false));
    if (!out) return 0;
    if (const auto length = unpack_lzf({static_cast<const std::uint8_t*>(*buffer), bytes}, {out, room})) {
      H5free_memory(std::exchange(*buffer, out));
      *capacity = room;
      return *length;
    }
    H5free_memory(out);
  }
  return 0;
}

}  // namespace

std::optional<std::size_t> unpack_lzf(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) {
  std::size_t written = 0;
  for (std::size_t at = 0; at < in.size();) {
    const std::size_t control = in[at++];
    std::size_t length = control >> 5;
    if (length == 0) {  // Literal bytes follow.
      length = control + 1;
      if (length > in.size() - at || length > out.size() - written) return {};
      std::memcpy(&out[written], &in[at], length);
      at += length;
    } else {  // A repeat of earlier output, which it may overlap.
      if (in.size() - at < (length == 7 ? 2U : 1U)) return {};
      length += 2 + (length == 7 ? in[at++] : 0);
      const std::size_t distance = ((control & 31) << 8) + in[at++] + 1;
      if (distance > written || length > out.size() - written) return {};
      for (std::size_t i = written; i < written + length; ++i) out[i] = out[i - distance];
    }
    written += length;
  }
  return written;
}

void register_lzf() {
  static std::once_flag once;
  std::call_once(once, [] {
    const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzfFilter, 0, 1, "lzf", nullptr, nullptr, lzf_filter};
    H5Zregister(&filter);
  });
}

}  // namespace qrace::data
