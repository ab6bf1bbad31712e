#include "fuzz/waiting_rows.h"

#include <algorithm>
#include <set>

#include "support/input_file.h"

namespace harrow {
namespace {

// What one thread takes in one wave.
constexpr size_t kModels = 2;
constexpr std::uint64_t kSpecBytes = 4 << 20;
// What a row counts as at least, and one that is made from data.
constexpr std::uint64_t kRowBytes = 16 << 10;
constexpr std::uint64_t kSampleBytes = 512 << 10;

}  // namespace

void WaitingRows::clear() {
  rows_.clear();
  uses_.clear();
}

void WaitingRows::push(int row) {
  rows_.push_back(row);
  ++uses_[instances_[row].onnx_path];
  ++uses_[instances_[row].vnnlib_path];
}

std::vector<int> WaitingRows::take_wave(int threads) {
  std::vector<int> wave;
  std::set<std::string> models;
  for (std::uint64_t bytes = 0; !rows_.empty() && bytes < kSpecBytes * threads; rows_.pop_front()) {
    const Instance& instance = instances_[rows_.front()];
    models.insert(instance.onnx_path);
    if (models.size() > kModels * threads) break;
    bytes += instance.recipe.empty()
                 ? std::clamp(estimate_input_size(instance.vnnlib_path), kRowBytes, kSpecBytes)
                 : kSampleBytes;
    wave.push_back(rows_.front());
    for (const std::filesystem::path* file : {&instance.onnx_path, &instance.vnnlib_path}) {
      if (--uses_[*file] == 0) uses_.erase(*file);
    }
  }
  return wave;
}

}  // namespace harrow
