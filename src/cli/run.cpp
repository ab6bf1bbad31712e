#include <cstdint>

#include "cli/campaign_command.h"
#include "cli/summary.h"

namespace harrow::cli {

int run_command(const Words& words) {
  const Syntax syntax{
      "run",
      {"LIST.csv... [options]", "MODEL SPEC... [options]", "--model FILE --data PATH --epsilon E [options]",
       "--model FILE --range LOW,HIGH PROPERTY [options]"},
      "Searches for inputs that meet the specs' unsafe conditions, and stores those that ONNX Runtime "
      "confirms.\n"
      "Every option is also a key of a job file. Flags win, and --no-NAME turns a switch off.",
      "mpirun -n 2 --bind-to none harrow run instances.csv --time 30 --out runs/a",
      0,
      SIZE_MAX,
      {network_flag()}};
  return campaign_command(syntax, option_table(), words, fuzz, print_summary);
}

}  // namespace harrow::cli
