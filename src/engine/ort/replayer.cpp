#include "engine/ort/replayer.h"

#include <algorithm>
#include <map>

#include "engine/ort/session.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Names = std::vector<std::string>;

[[noreturn]] void refuse(const std::string& file, const char* action, const OrtFailure& fault) {
  const std::string text =
      fmt::format("{}: ONNX Runtime cannot {} this model: {}", file, action, fault.what());
  if (dynamic_cast<const OrtTooSlow*>(&fault) != nullptr) throw ModelTooSlow(text);
  throw InputError(text);
}

RunLimits limits_of(const Model& model) {
  const auto bytes = static_cast<double>(model.file_bytes());
  const double inputs = model.input_count();
  return {model.run_seconds + limits::kRunSecondsPerByte * bytes + limits::kRunSecondsPerInput * inputs,
          limits::kRunBytes + limits::kRunBytesPerByte * bytes + limits::kRunBytesPerInput * inputs};
}

/// When it optimizes, ONNX Runtime computes constants where no limit reaches. So they are first computed in a
/// run of the model as it is written, and left to each run if that takes too long. Throws OrtTooLarge.
Optimizations safe_optimizations(const Network& network, const RunLimits& limits) {
  Names ports;
  std::vector<Tensor> zeros;
  for (const Port& port : network.inputs) {
    ports.push_back(port.name);
    zeros.push_back(make_tensor("", port.type, port.shape, std::vector<double>(element_count(port.shape))));
  }
  try {
    const OrtSession session(*network.file.bytes, Optimizations::kNone, limits);
    std::ignore = session.run(ports, zeros, session.output_names());
  } catch (const OrtTooLarge&) {
    throw;
  } catch (const OrtTooSlow&) {
    return Optimizations::kWithoutFolding;
  } catch (const OrtFailure&) {  // NOLINT(bugprone-empty-catch): zeros need not suit the model
  }
  return Optimizations::kDefault;
}

/// Some tensors of one session.
struct Fetch {
  std::shared_ptr<OrtSession> session;
  Names names;
};

}  // namespace

struct Replayer::Part {
  std::string file;
  std::vector<Port> inputs;
  Fetch outputs;
  /// Exposing a tensor can change how the graph is optimized, so these have a session of their own.
  Fetch hidden;

  void fetch(const Fetch& wanted, std::span<const Tensor> given, char letter,
             std::vector<Tensor>& results) const {
    if (wanted.names.empty()) return;
    Names ports;
    for (const Port& port : inputs) ports.push_back(port.name);
    for (Tensor& result : wanted.session->run(ports, given, wanted.names)) {
      result.name = numbered_tensor(
          letter, std::ranges::count(results, letter, [](const Tensor& tensor) { return tensor.name[0]; }));
      results.push_back(std::move(result));
    }
  }
};

Replayer::Replayer(const Model& model) {
  std::map<const std::string*, std::shared_ptr<OrtSession>> sessions;
  const RunLimits limits = limits_of(model);
  for (const Network& network : model.networks) {
    Part& part = parts_.emplace_back(Part{network.file.path.string(), network.inputs});
    try {
      std::shared_ptr<OrtSession>& session = sessions[network.file.bytes.get()];
      const Optimizations optimizations =
          model.has_known_sizes ? Optimizations::kDefault : safe_optimizations(network, limits);
      if (!session) session = std::make_shared<OrtSession>(*network.file.bytes, optimizations, limits);
      part.outputs = {session, session->output_names()};
      Names missing;
      for (const std::string& name : network.hidden) {
        if (std::ranges::count(part.outputs.names, name) + std::ranges::count(missing, name) == 0)
          missing.push_back(name);
      }
      part.hidden = {missing.empty()
                         ? session
                         : std::make_shared<OrtSession>(*network.file.bytes + extra_outputs(missing),
                                                        optimizations, limits),
                     network.hidden};
    } catch (const OrtFailure& fault) {
      refuse(part.file, "load", fault);
    }
  }
}

Replayer::~Replayer() = default;

std::vector<Tensor> Replayer::shape_inputs(std::span<const double> point) const {
  std::vector<Tensor> tensors;
  for (const Part& part : parts_) {
    for (const Port& port : part.inputs) {
      const auto size = static_cast<size_t>(element_count(port.shape));
      tensors.push_back(
          make_tensor(numbered_tensor('X', tensors.size()), port.type, port.shape, point.first(size)));
      point = point.subspan(size);
    }
  }
  return tensors;
}

std::vector<Tensor> Replayer::run(std::span<const Tensor> inputs) const {
  std::vector<Tensor> results;
  for (const Part& part : parts_) {
    if (inputs.size() < part.inputs.size()) reject(part.file, "an input of the model is not given");
    try {
      part.fetch(part.hidden, inputs.first(part.inputs.size()), 'H', results);
      part.fetch(part.outputs, inputs.first(part.inputs.size()), 'Y', results);
    } catch (const OrtFailure& fault) {
      refuse(part.file, "run", fault);
    }
    inputs = inputs.subspan(part.inputs.size());
  }
  return results;
}

std::string numbered_tensor(char letter, size_t position) {
  return position == 0 ? std::string(1, letter) : fmt::format("{}{}", letter, position);
}

}  // namespace harrow
