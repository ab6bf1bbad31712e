#include "cluster/mpi/mailbox.h"

namespace harrow {

bool Mailbox::Message::is_complete() {
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

void Mailbox::send(int to, Channel channel, std::string message) {
  const int count = mpi_count(message.size());
  Message& sent = outgoing_[channel].emplace_back(std::move(message));
  check_mpi(MPI_Isend(sent.bytes.data(), count, MPI_BYTE, to, static_cast<int>(channel), communicator_,
                      &sent.request),
            "MPI_Isend");
}

bool Mailbox::has_sent(Channel channel) {
  std::list<Message>& messages = outgoing_[channel];
  while (!messages.empty() && messages.front().is_complete()) messages.pop_front();
  return messages.empty();
}

std::optional<std::string> Mailbox::receive(int from, Channel channel) {
  auto place = incoming_.find({from, channel});
  if (place == incoming_.end()) {
    int has_come = 0;
    MPI_Message handle = MPI_MESSAGE_NULL;
    MPI_Status status;
    // A probe that misses makes progress only afterwards.
    for (int look = 0; look < 2 && has_come == 0; ++look)
      check_mpi(MPI_Improbe(from, static_cast<int>(channel), communicator_, &has_come, &handle, &status),
                "MPI_Improbe");
    if (has_come == 0) return std::nullopt;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    place = incoming_.try_emplace({from, channel}, std::string(count, '\0')).first;
    check_mpi(MPI_Imrecv(place->second.bytes.data(), count, MPI_BYTE, &handle, &place->second.request),
              "MPI_Imrecv");
  }
  if (!place->second.is_complete()) return std::nullopt;
  return std::move(incoming_.extract(place).mapped().bytes);
}

}  // namespace harrow
