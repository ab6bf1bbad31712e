#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/ort/run_guard.h"
#include "harrow/tensor.h"

namespace Ort {  // NOLINT(readability-identifier-naming): ONNX Runtime's name
struct RunOptions;
struct Session;
}  // namespace Ort

namespace harrow {

class OrtFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A run has passed a limit.
class OrtTooLarge : public OrtFailure {
 public:
  using OrtFailure::OrtFailure;
};
class OrtTooSlow : public OrtFailure {
 public:
  using OrtFailure::OrtFailure;
};

/// A message of ONNX Runtime's on one line, without the places in its source that it names.
std::string without_source_places(std::string_view message);

enum class Optimizations : std::uint8_t { kDefault, kWithoutFolding, kNone };

/// A model in ONNX Runtime, on the CPU with one thread. It throws OrtFailure, with the cause alone.
class OrtSession {
 public:
  /// A run has its `limits`, and more for its inputs. After one run has taken too long, all others fail at
  /// once. For `strings`, see Model.
  explicit OrtSession(const std::string& bytes, Optimizations optimizations = Optimizations::kDefault,
                      std::optional<RunLimits> limits = {}, std::vector<std::string> strings = {});

  [[nodiscard]] std::vector<std::string> output_names() const;

  /// `inputs` are those of the model's `ports`. The results have the names in `wanted`; a sequence of maps
  /// becomes a row for each, by rising key, and a string its place among `words`. Thread-safe.
  [[nodiscard]] std::vector<Tensor> run(std::span<const std::string> ports, std::span<const Tensor> inputs,
                                        std::span<const std::string> wanted,
                                        std::span<const std::string> words = {}) const;

 private:
  [[nodiscard]] std::vector<Tensor> run_with(const Ort::RunOptions& options,
                                             std::span<const std::string> ports,
                                             std::span<const Tensor> inputs,
                                             std::span<const std::string> wanted,
                                             std::span<const std::string> words) const;

  std::shared_ptr<Ort::Session> session_;
  std::optional<RunLimits> limits_;
  std::set<std::string> text_ports_;
  std::vector<std::string> strings_;  // the last is none of the others
  /// The limit that a run has passed, in seconds; else 0.
  std::shared_ptr<std::atomic<double>> too_slow_ = std::make_shared<std::atomic<double>>(0);
};

}  // namespace harrow
