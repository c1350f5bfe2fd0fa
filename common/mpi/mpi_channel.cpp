#include "common/mpi/mpi_channel.hpp"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <boost/mp11/algorithm.hpp>
#include <vector>

#include "common/base/bytes.hpp"
#include "common/base/clock.hpp"

namespace qrace::mpi {
namespace {

// A message's tag is the position of its type in Message.
constexpr int kDiedTag = boost::mp11::mp_find<protocol::Message, protocol::Died>::value;

protocol::Message decode_message(int tag, std::string_view bytes) {
  constexpr auto kTypes = std::variant_size_v<protocol::Message>;
  if (tag < 0 || tag >= static_cast<int>(kTypes)) throw Error("a message of unknown type {} arrived", tag);
  return boost::mp11::mp_with_index<kTypes>(tag, [&](auto index) {
    std::variant_alternative_t<index, protocol::Message> message;
    decode(bytes, message);
    return protocol::Message(std::move(message));
  });
}

/// The ranks known to be dead, in the order noticed. Probing fails until they are acknowledged, which this does.
std::vector<int> acknowledge_deaths() {
  std::vector<int> ranks;
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
  int count = 0;
  MPI_Group dead = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  if (MPIX_Comm_get_failed(MPI_COMM_WORLD, &dead) != MPI_SUCCESS) return ranks;
  MPI_Group_size(dead, &count);
  MPIX_Comm_ack_failed(MPI_COMM_WORLD, count, &count);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  for (int position = 0; position < count; ++position) {
    MPI_Group_translate_ranks(dead, 1, &position, world, &ranks.emplace_back());
  }
  MPI_Group_free(&world);
  MPI_Group_free(&dead);
#endif
  return ranks;
}

}  // namespace

// A failed transfer is dropped below: its peer is then reported dead, or falls silent.
MpiChannel::MpiChannel() { MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); }

void MpiChannel::send(int rank, protocol::Message message) {
  auto& transfer = sending_.emplace_back(Transfer{rank, static_cast<int>(message.index())});
  std::visit([&](const auto& content) { encode(transfer.bytes, content); }, message);
  if (MPI_Isend(transfer.bytes.data(), static_cast<int>(transfer.bytes.size()), MPI_BYTE, rank, transfer.tag,
                MPI_COMM_WORLD, &transfer.request) != MPI_SUCCESS) {
    sending_.pop_back();
  }
}

std::optional<protocol::Envelope> MpiChannel::receive() {
  forget_finished_sends();
  begin_receiving();
  std::vector<int> held_up;
  for (auto transfer = receiving_.begin(); transfer != receiving_.end(); ++transfer) {
    if (std::ranges::find(held_up, transfer->peer) != held_up.end()) continue;
    int done = 0;
    if (MPI_Test(&transfer->request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
      receiving_.erase(transfer);
      return {};
    }
    if (done) {
      protocol::Envelope envelope{transfer->peer, decode_message(transfer->tag, transfer->bytes)};
      receiving_.erase(transfer);
      return envelope;
    }
    held_up.push_back(transfer->peer);
  }
  return {};
}

void MpiChannel::flush(double seconds) {
  Backoff backoff;
  for (const Stopwatch watch; watch.seconds() < seconds; backoff.sleep()) {
    forget_finished_sends();
    if (sending_.empty()) return;
  }
}

void MpiChannel::forget_finished_sends() {
  std::erase_if(sending_, [](Transfer& transfer) {
    int done = 0;
    return MPI_Test(&transfer.request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done;
  });
}

void MpiChannel::begin_receiving() {
  int found = 0;
  MPI_Message matched = MPI_MESSAGE_NULL;
  MPI_Status status;
  // A probe that finds nothing makes progress, so the second sees what the first let in.
  for (int attempt = 0; attempt < 2 && !found; ++attempt) {
    if (MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &matched, &status) != MPI_SUCCESS) {
      notice_deaths();
      return;
    }
  }
  if (!found) return;
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  auto& transfer = receiving_.emplace_back(Transfer{status.MPI_SOURCE, status.MPI_TAG, std::string(size, '\0')});
  if (MPI_Imrecv(transfer.bytes.data(), size, MPI_BYTE, &matched, &transfer.request) != MPI_SUCCESS) {
    receiving_.pop_back();
  }
}

void MpiChannel::notice_deaths() {
  const auto dead = acknowledge_deaths();
  // A null request tests as done, so each death is delivered like a message, after the peer's last.
  for (; deaths_ < std::ssize(dead); ++deaths_) receiving_.push_back({dead[deaths_], kDiedTag});
}

}  // namespace qrace::mpi
