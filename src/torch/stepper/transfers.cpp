#include "torch/stepper/transfers.h"

#include <bit>

namespace harrow {

void Transfers::reserve(at::Tensor& buffer, std::int64_t words, std::int64_t used) const {
  if (buffer.defined() && buffer.numel() >= words) return;
  const at::Tensor larger = at::empty({static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(words))},
                                      at::dtype(at::kInt).pinned_memory(device_.is_cuda()));
  if (used > 0) std::copy_n(buffer.data_ptr<std::int32_t>(), used, larger.data_ptr<std::int32_t>());
  buffer = larger;
}

std::span<std::int32_t> Transfers::stage(std::int64_t rows, std::int64_t width, Arrival arrival) {
  const std::int64_t first = std::exchange(staged_words_, staged_words_ + rows * width);
  reserve(staged_, staged_words_, first);
  parts_.push_back({rows, width, std::move(arrival)});
  return {staged_.data_ptr<std::int32_t>() + first, static_cast<size_t>(rows * width)};
}

void Transfers::upload() {
  if (parts_.empty()) return;
  const at::Tensor words = staged_.narrow(0, 0, std::exchange(staged_words_, 0))
                               .to(at::TensorOptions(device_), /*non_blocking=*/true, /*copy=*/true);
  ++copies_;
  std::int64_t first = 0;
  for (const auto& [rows, width, arrival] : std::exchange(parts_, {})) {
    arrival(words.narrow(0, first, rows * width).view({rows, width}));
    first += rows * width;
  }
}

void Transfers::download(const std::vector<at::Tensor>& tensors) {
  std::vector<at::Tensor> parts;
  parts.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) parts.push_back(tensor.flatten().view(at::kInt));
  const at::Tensor words = parts.size() == 1 ? parts[0] : at::cat(parts);
  reserve(downloaded_, words.numel(), 0);
  downloaded_.narrow(0, 0, words.numel()).copy_(words, /*non_blocking=*/true);
  ++copies_;
  taken_ = 0;
}

}  // namespace harrow
