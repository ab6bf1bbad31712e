#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cluster/mpi/mpi_call.h"

namespace harrow {

/// The messages of a Post that are under way in MPI. A channel's number is their tag. MPI counts
/// bytes in 31 bits, so a long one goes in pieces.
class Mailbox {
 public:
  explicit Mailbox(MPI_Comm communicator) : communicator_(communicator) {}

  void send(int to, Channel channel, std::string message);
  bool has_sent(Channel channel);
  std::optional<std::string> receive(int from, Channel channel);

 private:
  struct Message {
    std::string bytes;
    std::vector<MPI_Request> pieces;
    /// Of one that is coming in: its last piece has been seen.
    bool has_end = false;

    bool is_complete();
  };

  MPI_Comm communicator_;
  std::map<Channel, std::list<Message>> outgoing_;
  std::map<std::pair<int, Channel>, Message> incoming_;
};

}  // namespace harrow
