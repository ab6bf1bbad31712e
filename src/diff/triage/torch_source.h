#pragma once

#include <optional>

#include "diff/net.h"

namespace harrow::diff {

/// The net in Python, as a function `run` of `torch.ops.aten`, its constants and its inputs. Values are
/// numbered, so that none of the user's names enters it. Nothing if PyTorch has no way to say a layer, or the
/// reference cannot tell the shapes between them.
std::optional<std::string> torch_source(const Net& net);

}  // namespace harrow::diff
