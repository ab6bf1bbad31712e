#include "engine/ort/session.h"

#include <fmt/format.h>
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstring>
#include <regex>
#include <stdexcept>
#include <utility>

#include "support/element_types.h"
#include "support/tensors.h"
#include "support/text.h"

namespace harrow {
namespace {

template <typename Work>
auto translating_errors(const Work& work) {
  try {
    return work();
  } catch (const Ort::Exception& fault) {
    throw OrtFailure(without_source_places(fault.what()));
  }
}

std::vector<const char*> c_strings(std::span<const std::string> names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

Tensor read_maps(const Ort::Value& sequence, const std::string& name) {
  const Ort::AllocatorWithDefaultOptions allocator;
  Tensor rows{name, ElementType::kFloat32, {0, 0}};
  for (; std::cmp_less(rows.shape[0], sequence.GetCount()); ++rows.shape[0]) {
    const Ort::Value map = sequence.GetValue(static_cast<int>(rows.shape[0]), allocator);
    if (map.IsTensor())
      throw OrtFailure("an output is a sequence of tensors; a spec can only describe tensors");
    const Ort::Value scores = map.GetValue(1, allocator);
    rows.shape[1] = static_cast<std::int64_t>(scores.GetTensorTypeAndShapeInfo().GetElementCount());
    const auto* data = static_cast<const std::byte*>(scores.GetTensorRawData());
    rows.bytes.insert(rows.bytes.end(), data, data + rows.shape[1] * sizeof(float));
  }
  return rows;
}

Ort::Value text_tensor(const Tensor& codes, std::span<const std::string> strings) {
  Ort::Value tensor = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), codes.shape.data(),
                                               codes.shape.size(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  for (size_t i = 0; const double code : codes.values()) {
    const bool is_known = code >= 0 && code < static_cast<double>(strings.size());
    tensor.FillStringTensorElement((is_known ? strings[static_cast<size_t>(code)] : strings.back()).c_str(),
                                   i++);
  }
  return tensor;
}

/// Past the function that `text` begins with: a whole signature, or else a single word.
size_t end_of_function(std::string_view text, bool has_signature) {
  int depth = 0;
  bool has_parameters = !has_signature;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' || text[at] == '[') ++depth;
    if (text[at] == ')' || text[at] == ']') has_parameters = --depth == 0 || has_parameters;
    const std::string_view rest = text.substr(at);
    if (depth == 0 && has_parameters && rest[0] == ' ' && !rest.starts_with(" const") &&
        !rest.starts_with(" [with"))
      return at + 1;
  }
  return has_parameters ? text.size() : 0;
}

Tensor read_output(const Ort::Value& value, const std::string& name, std::span<const std::string> words) {
  if (!value.IsTensor()) return read_maps(value, name);
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING && !words.empty()) {
    std::vector<double> places(info.GetElementCount());
    for (size_t i = 0; i < places.size(); ++i)
      places[i] =
          static_cast<double>(std::ranges::find(words, value.GetStringTensorElement(i)) - words.begin());
    return make_tensor(name, ElementType::kInt64, info.GetShape(), places);
  }
  const std::optional<ElementType> type = type_of_onnx_code(info.GetElementType());
  if (!type)
    throw OrtFailure(
        "an output has a type that no spec can describe; see `harrow supports --onnx-element-types`");
  const auto* data = static_cast<const std::byte*>(value.GetTensorRawData());
  return {name, *type, info.GetShape(), {data, data + info.GetElementCount() * element_size(*type)}};
}

}  // namespace

std::string without_source_places(std::string_view message) {
  constexpr size_t kLongest = 2000;
  static const std::regex place(R"(([\w./+-]*\.(?:cc|cpp|h)):\d+:? )");
  std::string rest(trim(message.substr(0, kLongest)));
  std::ranges::replace(rest, '\n', ' ');
  std::string text;
  for (std::smatch found; std::regex_search(rest, found, place);) {
    const std::string after = found.suffix();
    text += found.prefix().str() + (found.prefix().str().ends_with(':') ? " " : "");
    rest = after.substr(end_of_function(after, found.str(1).find('/') != std::string::npos));
    // It goes on with the C++ condition that has failed.
    if (const size_t end = rest.find(" was false. "); end != std::string::npos)
      rest.erase(0, end + std::strlen(" was false. "));
  }
  return text + rest;
}

OrtSession::OrtSession(const std::string& bytes, Optimizations optimizations, std::optional<RunLimits> limits,
                       std::vector<std::string> strings)
    : limits_(limits), strings_(std::move(strings)) {
  static const Ort::Env* const environment = [] {
    // Never destroyed: ONNX Runtime's own statics may go first at exit.
    auto* made = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "harrow");
    made->RegisterAllocator(RunGuard::allocator());
    return made;
  }();
  Ort::SessionOptions options;
  if (limits) options.AddConfigEntry("session.use_env_allocators", "1");
  options.SetIntraOpNumThreads(1);
  options.SetInterOpNumThreads(1);
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  if (optimizations == Optimizations::kWithoutFolding)
    options.AddConfigEntry("optimization.disable_specified_optimizers", "ConstantFolding");
  if (optimizations == Optimizations::kNone) options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  session_ = translating_errors(
      [&] { return std::make_shared<Ort::Session>(*environment, bytes.data(), bytes.size(), options); });
  for (size_t i = 0; const std::string& name : session_->GetInputNames()) {
    const Ort::TypeInfo type = session_->GetInputTypeInfo(i++);
    if (type.GetONNXType() == ONNX_TYPE_TENSOR &&
        type.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
      text_ports_.insert(name);
  }
  std::string other = "?";
  while (std::ranges::count(strings_, other) > 0) other += '?';
  strings_.push_back(std::move(other));
}

std::vector<std::string> OrtSession::output_names() const {
  return session_->GetOutputNames();
}

std::vector<Tensor> OrtSession::run(std::span<const std::string> ports, std::span<const Tensor> inputs,
                                    std::span<const std::string> wanted,
                                    std::span<const std::string> words) const {
  if (!limits_) return run_with(Ort::RunOptions(nullptr), ports, inputs, wanted, words);
  if (*too_slow_ == 0) {
    Ort::RunOptions options;
    double elements = 0;
    for (const Tensor& input : inputs) elements += static_cast<double>(element_count(input.shape));
    const RunLimits own = limits_->for_inputs(elements);
    const RunGuard guard(own, [&] { options.SetTerminate(); });
    try {
      return run_with(options, ports, inputs, wanted, words);
    } catch (const OrtFailure&) {
      if (guard.ran_out_of_memory()) {
        throw OrtTooLarge(
            fmt::format("its tensors take more than {:.0f} MiB, the limit for a file and inputs of this size",
                        own.bytes / (1 << 20)));
      }
      if (!guard.ran_out_of_time()) throw;
    }
    *too_slow_ = own.seconds;
  }
  throw OrtTooSlow(
      fmt::format("one evaluation takes more than the limit of {:.2g} s; look for a Loop that does not end",
                  too_slow_->load()));
}

std::vector<Tensor> OrtSession::run_with(const Ort::RunOptions& options, std::span<const std::string> ports,
                                         std::span<const Tensor> inputs, std::span<const std::string> wanted,
                                         std::span<const std::string> words) const {
  return translating_errors([&] {
    const Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    std::vector<Ort::Value> feed;
    for (const Tensor& input : inputs) {
      if (text_ports_.contains(ports[feed.size()])) {
        feed.push_back(text_tensor(input, strings_));
        continue;
      }
      // ONNX Runtime does not write to its inputs, but its interface is not const.
      feed.push_back(Ort::Value::CreateTensor(memory, const_cast<std::byte*>(input.bytes.data()),
                                              input.bytes.size(), input.shape.data(), input.shape.size(),
                                              static_cast<ONNXTensorElementDataType>(onnx_code(input.type))));
    }
    std::vector<Tensor> results;
    for (const Ort::Value& result : session_->Run(options, c_strings(ports).data(), feed.data(), feed.size(),
                                                  c_strings(wanted).data(), wanted.size()))
      results.push_back(read_output(result, wanted[results.size()], words));
    return results;
  });
}

}  // namespace harrow
