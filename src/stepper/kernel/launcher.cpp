#include "stepper/kernel/launcher.h"

#include <algorithm>
#include <utility>

#include "harrow/error.h"

namespace harrow::kernel {

std::shared_ptr<Launcher::Ticket> Launcher::submit(const Job& job, size_t shared_bytes,
                                                   std::span<const Buffer* const> uploads,
                                                   const Buffer& download) {
  auto ticket = std::make_shared<Ticket>(Ticket{.blocks = job.blocks, .leads = next_.tickets.empty()});
  next_.jobs.all[next_.tickets.size()] = job;
  next_.tickets.push_back(ticket);
  next_.uploads.insert(next_.uploads.end(), uploads.begin(), uploads.end());
  next_.downloads.push_back(&download);
  next_.blocks += job.blocks;
  next_.shared_bytes = std::max(next_.shared_bytes, shared_bytes);
  // With so many blocks for each multiprocessor, few stand idle at the end of a launch.
  constexpr int kWaves = 8;
  if (next_.tickets.size() == kMostJobs ||
      next_.blocks >= std::min(blocks_under_way_, kWaves * device_->multiprocessors()))
    launch();
  return ticket;
}

void Launcher::wait(const Ticket& ticket) {
  if (!ticket.launch && !next_.tickets.empty()) launch();
  if (!ticket.launch) throw MachineError("the chunk kernel could not be launched");
  blocks_under_way_ -= ticket.blocks;
  ticket.launch->wait();
}

void Launcher::launch() {
  const Gathering gathered = std::exchange(next_, {});
  const std::shared_ptr<Launch> launched = device_->launch(
      {gathered.uploads, gathered.jobs, gathered.blocks, gathered.shared_bytes, gathered.downloads});
  for (const std::shared_ptr<Ticket>& ticket : gathered.tickets) ticket->launch = launched;
  blocks_under_way_ += gathered.blocks;
}

}  // namespace harrow::kernel
