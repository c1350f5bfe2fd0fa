#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <span>

namespace qrace::platform {

inline constexpr std::size_t kHugePage = 1 << 21;

/// For a large array that has not been touched yet. With small pages, scattered reads would each miss the TLB. The
/// kernel may decline.
inline void ask_for_huge_pages(std::span<std::byte> bytes) {
  void* first = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(kHugePage, kHugePage, first, size)) madvise(first, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace qrace::platform
