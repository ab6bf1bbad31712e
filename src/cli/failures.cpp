#include "cli/failures.h"

#include <string>

#include "cluster/launch.h"
#include "harrow/options.h"
#include "store/hdf5_file.h"
#include "support/console.h"
#include "support/exit_status.h"

namespace harrow::cli {

int reporting_failures(const std::function<int()>& command) {
  const auto report = [](const std::string& message, int status) {
    console::error(message);
    return status;
  };
  try {
    return command();
  } catch (const InputError& error) {
    return report(error.what(), kExitInput);
  } catch (const MachineError& error) {
    return report(error.what(), kExitMachine);
  } catch (const std::bad_alloc&) {
    return report("harrow: out of memory", kExitMachine);
  } catch (const std::exception& error) {
    return report(std::string("harrow: ") + error.what(), kExitMachine);
  }
}

int on_all_ranks(const std::function<int(Cluster&)>& command) {
  start_hdf5();
  const std::unique_ptr<Cluster> cluster = join_cluster(Options().rank_timeout);
  bool in_step = false;
  const int status = reporting_failures([&] {
    int result = 0;
    const auto agreed = [&](const std::exception& error, int code) {
      if (cluster->is_root()) console::error(error.what());
      result = code;
    };
    try {
      result = command(*cluster);
    } catch (const RankLost&) {
      throw;
    } catch (const InputError& error) {
      agreed(error, kExitInput);
    } catch (const MachineError& error) {
      agreed(error, kExitMachine);
    }
    cluster->leave();
    in_step = true;
    return result;
  });
  if (!in_step) cluster->abort(status);  // a rank is lost, or this one failed alone
  return status;
}

}  // namespace harrow::cli
