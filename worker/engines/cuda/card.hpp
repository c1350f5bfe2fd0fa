#pragma once

#include <optional>
#include <string>

#include "worker/engines/cuda/driver.hpp"

namespace qrace::cuda {

/// The launches that can be under way at once without waiting for each other.
inline constexpr int kHardwareQueues = 32;

/// The GPU of this process.
struct Card {
  int number = 0;  ///< Among those that CUDA sees.
  std::string name;
  int capability = 0;  ///< 90 for compute capability 9.0.
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< The most that a block may have.
  int cuda_version = 0;  ///< The driver's major one.

  /// Gives this thread the card's context, which LibTorch uses too.
  void make_current() const;
};

struct CardSearch {
  std::optional<Card> card;
  bool has_driver = false;
  std::string problem;  ///< Why there is no card.
};

/// Starts CUDA, on the GPU of this worker among those that are visible. A process searches once, and keeps the result.
const CardSearch& find_card(int worker_on_node);

}  // namespace qrace::cuda
