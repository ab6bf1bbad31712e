#pragma once

#include <ATen/TensorIterator.h>

#include <functional>
#include <span>
#include <string>

#include "torch/kernels/elements.h"

namespace harrow {

/// One of a fusion's two results, or one of its arguments.
struct FusionPart {
  static constexpr int kConstant = -1;
  static constexpr int kAbsent = -2;

  /// Its number in the TensorIterator, or one of those.
  int tensor = kAbsent;
  float constant = 0;
};

struct FusionLaunch {
  /// PackRunner's template arguments, but for the function.
  std::string variant;
  kernels::Elements elements;
  unsigned packs;
};

/// The launches that a GPU needs for these `tensors`, which are used up. Mostly that is one.
void plan_fusion(at::TensorIterator& tensors, std::span<const FusionPart> parts,
                 const std::function<void(const FusionLaunch&)>& take);

/// The first launch of each variant compiles it.
void launch_fusion(const char* name, const char* text, const FusionLaunch& launch);

}  // namespace harrow
