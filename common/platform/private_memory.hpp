#pragma once

#include <boost/align/align_up.hpp>
#include <cstdlib>
#include <memory>
#include <vector>

#include "common/platform/node_memory.hpp"

namespace qrace::platform {

/// The NodeMemory of a process that shares with nobody.
class PrivateMemory final : public NodeMemory {
 public:
  std::span<const std::byte> share(std::size_t bytes, const Fill& fill) override {
    constexpr std::size_t kAlignment = 64;
    // calloc leaves a large block's pages untouched, so `fill` can still ask for huge ones.
    void* start = blocks_.emplace_back(std::calloc(bytes + kAlignment, 1), std::free).get();
    if (!start) throw std::bad_alloc();
    const std::span block(static_cast<std::byte*>(boost::alignment::align_up(start, kAlignment)), bytes);
    fill(block);
    return block;
  }

 private:
  std::vector<std::unique_ptr<void, void (*)(void*)>> blocks_;
};

}  // namespace qrace::platform
