#pragma once

#include <compare>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harrow {

struct ModelFile {
  /// The name of the network that it is for; empty if it is a row's only file.
  std::string network;
  std::filesystem::path path;

  auto operator<=>(const ModelFile&) const = default;
};
using ModelFiles = std::vector<ModelFile>;

/// Whether `text` names several models as VNN-COMP does: `[('f', 'old.onnx'), ('g', 'new.onnx')]`.
bool is_model_list(std::string_view text);

/// A list in that form, or else one path. Nothing if the list is malformed.
std::optional<ModelFiles> parse_model_files(std::string_view text);

/// What parse_model_files() reads back.
std::string to_string(const ModelFiles& files);

}  // namespace harrow
