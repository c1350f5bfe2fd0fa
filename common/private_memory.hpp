#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <list>
#include <vector>

#include "common/node_memory.hpp"

namespace qrace {

/// The NodeMemory of a process that shares with nobody.
class PrivateMemory final : public NodeMemory {
 public:
  std::span<const std::byte> share(std::size_t bytes, const Fill& fill) override {
    auto& block = blocks_.emplace_back(bytes);
    fill(block);
    return block;
  }

 private:
  std::list<std::vector<std::byte, boost::alignment::aligned_allocator<std::byte, 64>>> blocks_;
};

}  // namespace qrace
