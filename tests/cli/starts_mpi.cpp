// A user's program that starts and ends MPI itself, and searches in between. Takes an instance list and a
// run folder.
#include <harrow/run.h>
#include <mpi.h>

namespace {

int communicators = 0;

}  // namespace

// Through MPI's profiling interface, these count the communicators that Harrow holds.
extern "C" int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  ++communicators;
  return PMPI_Comm_dup(comm, newcomm);
}

extern "C" int MPI_Comm_free(MPI_Comm* comm) {
  --communicators;
  return PMPI_Comm_free(comm);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  harrow::Options options;
  options.inputs = {argv[1]};
  options.out = argv[2];
  options.evaluations = 100'000;
  options.seed = 1;
  harrow::run(options);
  MPI_Barrier(MPI_COMM_WORLD);  // aborts if Harrow has ended MPI
  return MPI_Finalize() + communicators;
}
