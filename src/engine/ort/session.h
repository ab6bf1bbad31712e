#pragma once

#include <atomic>
#include <memory>
#include <optional>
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

enum class Optimizations : std::uint8_t { kDefault, kWithoutFolding, kNone };

/// A model in ONNX Runtime, on the CPU with one thread. It throws OrtFailure, with the cause alone.
class OrtSession {
 public:
  /// After one run has taken too long, all others fail at once.
  explicit OrtSession(const std::string& bytes, Optimizations optimizations = Optimizations::kDefault,
                      std::optional<RunLimits> limits = {});

  [[nodiscard]] std::vector<std::string> output_names() const;

  /// `inputs` are those of the model's `ports`. The results have the names in `wanted`. Thread-safe.
  [[nodiscard]] std::vector<Tensor> run(std::span<const std::string> ports, std::span<const Tensor> inputs,
                                        std::span<const std::string> wanted) const;

 private:
  [[nodiscard]] std::vector<Tensor> run_with(const Ort::RunOptions& options,
                                             std::span<const std::string> ports,
                                             std::span<const Tensor> inputs,
                                             std::span<const std::string> wanted) const;

  std::shared_ptr<Ort::Session> session_;
  std::optional<RunLimits> limits_;
  std::shared_ptr<std::atomic<bool>> too_slow_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace harrow
