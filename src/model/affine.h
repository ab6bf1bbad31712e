#pragma once

#include "model/graph.h"

namespace harrow {

/// `affine` with an entry for each element of `shape`.
op::Affine spread(const op::Affine& affine, const Shape& shape);

/// `affine` with size 1 on each axis along which it does not change.
op::Affine compact(op::Affine affine);

/// `first` and then `second`, which have as many axes.
op::Affine compose(const op::Affine& first, const op::Affine& second);

}  // namespace harrow
