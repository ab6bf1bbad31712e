#pragma once

#include <string>
#include <utility>
#include <vector>

namespace harrow {

struct ConvertedNnet {
  /// An ONNX model.
  std::string bytes;
  /// For the user.
  std::string description;
  /// See OnnxFile.
  std::vector<std::pair<double, double>> input_limits;
};

/// Reads a ReLU network in Stanford's NNet text format. With `scaling`, the model clips and normalizes its
/// inputs, and scales its outputs back, as the file says. Throws InputError.
ConvertedNnet convert_nnet(std::string bytes, const std::string& file, bool scaling);

}  // namespace harrow
