#pragma once

#include <cstddef>
#include <cstdint>

// Inputs beyond these limits are refused, not left to exhaust the machine. docs/inputs.md lists them.
namespace harrow::limits {

/// Protobuf cannot parse more.
constexpr size_t kFileBytes = (size_t{1} << 31) - 1;
constexpr int kNesting = 500;
/// Inputs, or outputs, of one spec.
constexpr std::int64_t kVariables = std::int64_t{1} << 24;
/// Bytes of one name or number in a spec.
constexpr size_t kWordBytes = 4096;
/// Variables in one product.
constexpr size_t kDegree = 16;
/// Steps to multiply out one comparison, for each of its symbols.
constexpr size_t kExpansion = 1024;
/// Bytes that writing out a spec's `let` and `define-fun` may make, and symbols that splitting its `ite` and
/// `abs` into cases may. Each byte or symbol that is written so allows kGrowth more.
constexpr size_t kMacroBytes = size_t{1} << 24;
constexpr size_t kCaseSymbols = size_t{1} << 21;
constexpr size_t kGrowth = 64;
/// Columns of one table.
constexpr size_t kColumns = size_t{1} << 20;
/// Networks of one spec.
constexpr size_t kNetworks = 256;
/// Axes of one tensor.
constexpr size_t kRank = 32;
/// Of one image.
constexpr std::int64_t kPixels = std::int64_t{1} << 27;
/// Elements of one tensor.
constexpr std::int64_t kElements = std::int64_t{1} << 29;

/// The constants and indices that lowering a model may make. Beyond them, ONNX Runtime runs it.
constexpr std::int64_t kLeastRoom = std::int64_t{1} << 24;
constexpr std::int64_t kRoomPerByte = 64;
constexpr std::int64_t kRoomPerInput = 8192;
constexpr std::int64_t kMostRoom = std::int64_t{1} << 31;
/// The same, in place of kLeastRoom, for the elements of all its values together.
constexpr std::int64_t kLeastValues = std::int64_t{1} << 21;

/// What a model's functions may add to it when their calls are written out, and how deep they may nest.
constexpr double kInlinedNodes = 1 << 15;
constexpr double kInlinedBytes = 1 << 28;
constexpr int kCallDepth = 64;

/// The processor time of one run in ONNX Runtime: a tenth of `--time` within these, and more for a large
/// model.
constexpr double kLeastRunSeconds = 0.25;
constexpr double kRunSeconds = 2;
constexpr double kRunSecondsPerByte = 1e-7;
constexpr double kRunSecondsPerInput = 1e-5;
/// The memory that its tensors may take at once.
constexpr double kRunBytes = 1 << 28;
constexpr double kRunBytesPerByte = 64;
constexpr double kRunBytesPerInput = 8192;

/// The runs of one sweep.
constexpr std::int64_t kSweepRuns = 100'000;

}  // namespace harrow::limits
