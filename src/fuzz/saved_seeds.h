#pragma once

#include <span>
#include <vector>

#include "harrow/tensor.h"
#include "search/corpus.h"

// A row's corpus in a checkpoint.
namespace harrow {

std::vector<Tensor> save_seeds(std::span<const Seed> seeds);

/// None if the tensors are not such as save_seeds() gives. Others may follow those.
std::vector<Seed> restore_seeds(std::span<const Tensor> tensors);

}  // namespace harrow
