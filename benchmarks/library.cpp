// What the C++ API is timed on: `library MODEL DATA EPSILON EVALUATIONS FOLDER` makes a run, and
// `library FOLDER` reads all its findings. Both fail if there is none.
#include <harrow/run.h>
#include <harrow/store.h>

#include <string>

int main(int argc, char** argv) {
  if (argc == 2) return harrow::read_store(argv[1]).findings.empty() ? 1 : 0;
  harrow::Options options;
  options.model = argv[1];
  options.data = argv[2];
  options.epsilon = std::stod(argv[3]);
  options.spec_evaluations = std::stoi(argv[4]);
  options.out = argv[5];
  options.seed = 1;
  options.threads = 1;
  options.device = "cpu";
  options.quiet = true;
  return harrow::run(options).sat == 0 ? 1 : 0;
}
