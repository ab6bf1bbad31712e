// A user's program that starts and ends MPI itself, and searches in between. Takes an instance list and a
// run folder.
#include <harrow/run.h>
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  harrow::Options options;
  options.inputs = {argv[1]};
  options.out = argv[2];
  options.evaluations = 100'000;
  options.seed = 1;
  harrow::run(options);
  MPI_Barrier(MPI_COMM_WORLD);  // aborts if Harrow has ended MPI
  return MPI_Finalize();
}
