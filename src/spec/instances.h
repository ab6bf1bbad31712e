#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace harrow {

/// One model and one spec to search.
struct Instance {
  /// As the user wrote them.
  std::string onnx;
  std::string vnnlib;
  /// Absolute, and equal for rows that name the same file in different ways.
  std::filesystem::path onnx_path;
  std::filesystem::path vnnlib_path;
  /// Why the row of the list could not be understood; empty if it could.
  std::string error;

  bool operator==(const Instance&) const = default;
};

/// The rows of an instance list. A bad row comes back with its `error`; a bad file throws InputError.
std::vector<Instance> read_instance_list(const std::filesystem::path& list);

/// The instances that `harrow run`'s arguments stand for: lists, or one model and its specs.
std::vector<Instance> read_instances(std::span<const std::filesystem::path> arguments);

}  // namespace harrow
