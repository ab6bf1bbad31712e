#include "cluster/mpi/mailbox.h"

#include <algorithm>

namespace harrow {
namespace {

/// A shorter piece ends its message.
constexpr size_t kPieceBytes = 4 << 20;

}  // namespace

bool Mailbox::Message::is_complete() {
  int done = 0;
  check_mpi(MPI_Testall(mpi_count(pieces.size()), pieces.data(), &done, MPI_STATUSES_IGNORE), "MPI_Testall");
  return done != 0;
}

void Mailbox::send(int to, Channel channel, std::string message) {
  Message& sent = outgoing_[channel].emplace_back(std::move(message));
  for (size_t first = 0; first <= sent.bytes.size(); first += kPieceBytes) {
    const int count = mpi_count(std::min(sent.bytes.size() - first, kPieceBytes));
    check_mpi(MPI_Isend(&sent.bytes[first], count, MPI_BYTE, to, static_cast<int>(channel), communicator_,
                        &sent.pieces.emplace_back()),
              "MPI_Isend");
  }
}

bool Mailbox::has_sent(Channel channel) {
  std::list<Message>& messages = outgoing_[channel];
  while (!messages.empty() && messages.front().is_complete()) messages.pop_front();
  return messages.empty();
}

std::optional<std::string> Mailbox::receive(int from, Channel channel) {
  Message& message = incoming_[{from, channel}];
  while (message.is_complete()) {
    if (message.has_end) return std::move(incoming_.extract({from, channel}).mapped().bytes);
    int has_come = 0;
    MPI_Message handle = MPI_MESSAGE_NULL;
    MPI_Status status;
    // A probe that misses makes progress only afterwards.
    for (int look = 0; look < 2 && has_come == 0; ++look)
      check_mpi(MPI_Improbe(from, static_cast<int>(channel), communicator_, &has_come, &handle, &status),
                "MPI_Improbe");
    if (has_come == 0) break;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    message.has_end = std::cmp_less(count, kPieceBytes);
    const size_t first = message.bytes.size();
    message.bytes.resize(first + count);
    check_mpi(MPI_Imrecv(&message.bytes[first], count, MPI_BYTE, &handle, &message.pieces.emplace_back()),
              "MPI_Imrecv");
  }
  return std::nullopt;
}

}  // namespace harrow
