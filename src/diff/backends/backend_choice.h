#pragma once

#include <array>
#include <filesystem>

#include "diff/backends/message.h"
#include "diff/diff_plan.h"

namespace harrow::diff {

/// The name of the float64 reference among the back ends. It runs in the rank itself.
constexpr const char* kReference = "reference";

/// An adapter that comes with Harrow, and so has a name in `--backends`.
struct ShippedAdapter {
  const char* name;
  /// What pip must install for it.
  const char* packages;
};

constexpr std::array<ShippedAdapter, 4> kShippedAdapters = {
    {{"openvino", "openvino"},
     {"iree", "iree-base-compiler iree-base-runtime onnx"},
     {"tvm", "apache-tvm onnx"},
     {"inductor", "torch onnx"}}};

/// A back end that has a process.
struct BackendChoice {
  std::string name;
  /// Its Python file, if it is an adapter.
  std::filesystem::path adapter;
  int gpu = -1;

  // probed() finds out the rest.
  /// The text of the adapter's file.
  std::string source;
  bool is_compiler = false;
  /// It needs Request::calls.
  bool takes_calls = false;
  /// A compiler's settings other than its plainest. Those in one list exclude each other.
  std::vector<Settings> settings;

  /// Harrow's engines get only what a search can give them: valid models, and finite values.
  [[nodiscard]] bool is_engine() const {
    return adapter.empty() && (name == "simd" || name == "torch-engine");
  }
  /// Null unless it is one of those, of this installation or another.
  [[nodiscard]] const ShippedAdapter* shipped() const;
};

/// The back end of that name in `--backends`.
BackendChoice backend_named(const std::string& name, int gpu);

/// Those of `--backends`, which must not be `auto`, and of `--adapter`; without the reference.
std::vector<BackendChoice> chosen_backends(const DiffPlan& plan, int gpu);

}  // namespace harrow::diff
