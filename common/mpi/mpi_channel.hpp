#pragma once

#include <mpi.h>

#include <list>
#include <string>

#include "common/protocol/channel.hpp"

namespace qrace::mpi {

/// The Channel over MPI_COMM_WORLD. Every transfer is non-blocking, so a peer that stops halfway through a message
/// holds up only its own. Where MPI has fault tolerance (ULFM) and it is on, a peer's death arrives as Died.
class MpiChannel final : public protocol::Channel {
 public:
  MpiChannel();

  void send(int rank, protocol::Message message) override;
  std::optional<protocol::Envelope> receive() override;

  /// Waits until all that was sent has left, for `seconds` at most.
  void flush(double seconds);

 private:
  struct Transfer {
    int peer = 0;
    int tag = 0;
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void forget_finished_sends();
  void begin_receiving();
  void notice_deaths();

  std::list<Transfer> sending_;
  std::list<Transfer> receiving_;
  int deaths_ = 0;
};

}  // namespace qrace::mpi
