#include "worker/data/lzf.hpp"

#include <hdf5.h>
#include <liblzf/lzf.h>

#include <algorithm>
#include <climits>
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
  if (!(flags & H5Z_FLAG_REVERSE) || bytes == 0 || bytes > UINT_MAX) return 0;
  const unsigned most = std::min<std::size_t>(bytes * kGreatestRatio, UINT_MAX);
  for (const unsigned room : {parameter_count >= 3 && parameters[2] > 0 ? parameters[2] : most, most}) {
    void* out = H5allocate_memory(room, false);
    if (!out) return 0;
    if (const auto length = lzf_decompress(*buffer, bytes, out, room)) {
      H5free_memory(std::exchange(*buffer, out));
      *capacity = room;
      return length;
    }
    H5free_memory(out);
  }
  return 0;
}

}  // namespace

void register_lzf() {
  static std::once_flag once;
  std::call_once(once, [] {
    const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzfFilter, 0, 1, "lzf", nullptr, nullptr, lzf_filter};
    H5Zregister(&filter);
  });
}

}  // namespace qrace::data
