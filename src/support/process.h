#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/descriptor.h"

namespace harrow {

/// A program that this process has started. It is killed if it outlives this.
class Process {
 public:
  /// `command[0]` is looked for on PATH. `environment` has further `NAME=VALUE` entries, which win. With a
  /// `channel`, the program gets that descriptor as number 3. Throws MachineError.
  explicit Process(std::vector<std::string> command, std::vector<std::string> environment = {},
                   int channel = -1);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Its exit status, or minus the signal that ended it.
  int wait();
  /// The same, but it is killed first, with the process group that it leads, if any. One that is dying
  /// already keeps its own status.
  int end();

 private:
  pid_t id_ = -1;
};

/// Two sockets that are joined, for a Process's channel. Throws MachineError.
std::pair<Descriptor, Descriptor> socket_pair();
/// Returns false if the other side has gone.
bool send_all(int socket, std::string_view bytes);

/// A new folder for temporary files. It goes, with all that is in it, when this does.
class TemporaryFolder {
 public:
  /// Throws MachineError.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace harrow
