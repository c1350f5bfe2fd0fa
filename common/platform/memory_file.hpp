#pragma once

#include <functional>
#include <string>

#include "common/io/file.hpp"
#include "common/platform/node_memory.hpp"

namespace qrace::platform {

/// A file that lives in memory, and ends with the last process that has it open, however that ends. The user's other
/// processes on this node open it by its `path`. A failure throws MachineError.
class MemoryFile {
 public:
  MemoryFile();
  /// One file for all the workers of a node, which must all make this call. A worker that cannot open the first one's,
  /// as from another container, gets its own.
  static MemoryFile for_node(NodeMemory& memory);

  std::string path() const { return file_.path().string(); }
  io::File& file() { return file_; }
  void clear();

  /// Runs `fill` unless a process has done so, and then forbids every change. One thread at a time may call it.
  void fill_once(const std::function<void(io::File&)>& fill);

 private:
  explicit MemoryFile(io::Descriptor descriptor);

  io::Descriptor descriptor_;  ///< The one that `path` names.
  io::File file_;
};

}  // namespace qrace::platform
