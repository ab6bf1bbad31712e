#pragma once

#include <span>
#include <vector>

#include "harrow/tensor.h"
#include "search/corpus.h"
#include "search/priority.h"

// A row's corpus and effort in a checkpoint.
namespace harrow {

std::vector<Tensor> save_seeds(std::span<const Seed> seeds, const Effort& effort);

/// None if the tensors are not such as save_seeds() gives.
std::vector<Seed> restore_seeds(std::span<const Tensor> tensors);
Effort restore_effort(std::span<const Tensor> tensors);

}  // namespace harrow
