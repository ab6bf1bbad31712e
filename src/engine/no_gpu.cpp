#include "engine/gpu.h"

namespace harrow {

std::vector<std::string> visible_gpus() {
  return {};
}

std::string why_no_gpu() {
  return "this build has no CUDA; on a machine with a GPU, build with HARROW_PRESET=cuda";
}

std::string use_gpu(int /*gpu*/) {
  throw MachineError(why_no_gpu());
}

size_t free_gpu_memory(int /*gpu*/) {
  return 0;
}

void release_gpu_memory() {}

std::unique_ptr<Recording> make_recording() {
  throw MachineError(why_no_gpu());
}

}  // namespace harrow
