#pragma once

#include <filesystem>
#include <string>

#include "support/input_names.h"

// From the cells of a list in `folder` to paths as an Instance has them.
namespace harrow {

constexpr const char* kMalformedModels =
    R"x(expected several models as "[('f', 'a.onnx'), ('g', 'b.onnx')]", with the quotes)x";

std::string resolve_file(InputNames& names, const std::filesystem::path& folder, std::string cell);

/// The `argument` may be a list of models. Throws InputError.
std::string resolve_models(InputNames& names, const std::filesystem::path& folder,
                           const std::string& argument);

}  // namespace harrow
