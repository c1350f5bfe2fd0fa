#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace qrace::platform {

/// Read-only memory of which a node holds one copy, however many workers it has.
class NodeMemory {
 public:
  using Fill = std::function<void(std::span<std::byte>)>;

  virtual ~NodeMemory() = default;

  /// All workers of a node make the same calls. One of them runs `fill`, and all get the result, aligned to 64 bytes
  /// and alive as long as this object, or the exception that `fill` threw.
  virtual std::span<const std::byte> share(std::size_t bytes, const Fill& fill) = 0;
};

}  // namespace qrace::platform
