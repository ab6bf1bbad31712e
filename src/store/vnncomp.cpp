#include "store/vnncomp.h"

#include <fmt/format.h>

#include <iterator>

#include "support/tensors.h"

namespace harrow {

std::string vnncomp_result(const Finding& violation) {
  std::string text = "sat\n(";
  const auto list = [&](char letter, const std::vector<Tensor>& tensors) {
    size_t index = 0;
    for (const double value : flatten(tensors)) {
      const char* separator = text.back() == '(' ? "" : "\n ";
      fmt::format_to(std::back_inserter(text), "{}({}_{} {:.17g})", separator, letter, index++, value);
    }
  };
  list('X', violation.inputs);
  list('Y', violation.outputs);
  return text + ")\n";
}

}  // namespace harrow
