#pragma once

#include <string_view>

namespace harrow::testing {

/// Gives `bytes` to the reader called `name`, and then uses the result as a run would. Only an InputError is
/// caught, so anything else that escapes is a fault. Returns whether the reader accepted the bytes.
bool feed_reader(std::string_view name, std::string_view bytes);

}  // namespace harrow::testing
