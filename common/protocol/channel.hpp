#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "common/protocol/messages.hpp"

namespace qrace::protocol {

inline constexpr int kCoordinatorRank = 0;

struct Envelope {
  int sender = 0;
  Message message;
};

/// One rank's end of the link between the coordinator and the workers. One thread uses it, and no call blocks.
/// A peer's messages arrive in the order sent, and those to a dead peer vanish.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual void send(int rank, Message message) = 0;
  virtual std::optional<Envelope> receive() = 0;
};

/// The two ends of a link between threads, for a process that does both jobs and is rank 0 to each.
std::pair<std::unique_ptr<Channel>, std::unique_ptr<Channel>> make_thread_channels();

}  // namespace qrace::protocol
