#include "spec/listed_files.h"

#include <algorithm>

#include "spec/model_files.h"
#include "support/error.h"
#include "support/input_file.h"

namespace harrow {

std::string resolve_file(InputNames& names, const std::filesystem::path& folder, std::string cell) {
  std::error_code ignored;
  if (cell.find('\\') != std::string::npos && !std::filesystem::exists(locate_input(folder / cell), ignored))
    std::ranges::replace(cell, '\\', '/');  // a list written on Windows
  return names.identify(folder / cell);
}

std::string resolve_models(InputNames& names, const std::filesystem::path& folder,
                           const std::string& argument) {
  std::optional<ModelFiles> files = parse_model_files(argument);
  if (!files) reject(argument, kMalformedModels);
  for (ModelFile& file : *files) file.path = resolve_file(names, folder, file.path.string());
  std::ranges::sort(*files);
  return to_string(*files);
}

}  // namespace harrow
