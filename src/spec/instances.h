#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "spec/model_files.h"

namespace harrow {

/// Which sample of the data a row is made from.
struct SampleKey {
  /// For a sample without a label: the model's own answer counts.
  static constexpr std::int64_t kOwnAnswer = -1;

  /// Its place in a file of many.
  std::int64_t index = 0;
  std::int64_t label = 0;

  bool operator==(const SampleKey&) const = default;
};

/// One model and one spec to search.
struct Instance {
  /// As the user wrote them.
  std::string onnx;
  std::string vnnlib;
  /// Absolute, and equal for rows that name the same file in different ways. For several networks,
  /// `onnx_path` is the text of a list of such paths.
  /// They are strings since a path takes several times the memory, and rows may be many.
  std::string onnx_path;
  std::string vnnlib_path;
  /// Why the row of the list could not be understood; empty if it could.
  std::string error;
  /// If not empty, `vnnlib_path` holds data, and this says how to make a spec of it. See problem/recipe.h.
  std::string recipe;
  /// The list that names it, as the user wrote that, and its timeout there in seconds, or 0.
  std::string list;
  double timeout = 0;
  /// See read_expected().
  std::string expected;
  /// What `recipe` says of this row alone. A store keeps only the text.
  std::optional<SampleKey> sample;

  [[nodiscard]] ModelFiles models() const { return parse_model_files(onnx_path).value_or(ModelFiles{}); }

  bool operator==(const Instance&) const = default;
};

/// The rows of an instance list. A bad row comes back with its `error`; a bad file throws InputError.
/// With a `model`, the list names only specs.
std::vector<Instance> read_instance_list(const std::filesystem::path& list, const std::string& model = "");

/// The same for a list's bytes.
std::vector<Instance> parse_instance_list(std::string bytes, const std::filesystem::path& list,
                                          const std::string& model = "");

/// A model argument, which may be a list, with its relative paths taken from `folder`. Throws InputError.
std::filesystem::path resolve_models(const std::filesystem::path& folder, const std::string& argument);

/// The model argument that the values of `--network` stand for. Throws InputError.
std::string models_of_networks(std::span<const std::string> networks);

/// Puts `model` before the specs among `arguments`, in place of any other.
void put_model_first(std::vector<std::filesystem::path>& arguments, const std::filesystem::path& model);

/// The instances that `harrow run`'s arguments stand for: lists, or one model and its specs or lists of
/// those.
std::vector<Instance> read_instances(std::span<const std::filesystem::path> arguments);

}  // namespace harrow
