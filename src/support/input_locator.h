#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace harrow {

/// Finds a run's input files after they have moved. `/old/suite/onnx/a.onnx` is looked for as
/// `old/suite/onnx/a.onnx`, `suite/onnx/a.onnx`, `onnx/a.onnx` and `a.onnx`: in the folders that it is given,
/// in the current one, and in all above those.
class InputLocator {
 public:
  explicit InputLocator(std::vector<std::filesystem::path> near);

  /// The first file with that content hash, or without a hash the first that exists, starting with `was`
  /// itself. That is also the answer if there is none.
  std::filesystem::path find(const std::filesystem::path& was, const std::string& hash = "");

 private:
  const std::vector<std::filesystem::path>& folders_like(const std::filesystem::path& folder);

  std::vector<std::filesystem::path> roots_;
  std::map<std::filesystem::path, std::vector<std::filesystem::path>> folders_;
  std::map<std::filesystem::path, std::filesystem::path> found_;
};

}  // namespace harrow
