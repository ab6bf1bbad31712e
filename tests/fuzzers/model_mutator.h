#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/random.h"

namespace harrow::testing {

/// The model with one operator, attribute, shape or constant changed; nothing if the bytes are no model.
/// Changing bytes alone seldom gets past protobuf.
std::optional<std::string> mutate_model(std::string_view bytes, Random& random);

}  // namespace harrow::testing
