#pragma once

#include <functional>
#include <span>
#include <string>

#include "harrow/error.h"
#include "model/model.h"
#include "spec/instances.h"
#include "spec/model_files.h"
#include "spec/spec.h"
#include "support/notice.h"

// Joins a spec's variables to the tensors of its models.
namespace harrow {

/// A spec does not fit its model. The text gives only the cause, as it holds for all specs of one binding.
class SpecMismatch : public InputError {
 public:
  using InputError::InputError;
};

/// The text of `fault`, with `spec_file` before it if it is a SpecMismatch.
inline std::string message_of(const InputError& fault, const std::string& spec_file) {
  return dynamic_cast<const SpecMismatch*>(&fault) == nullptr ? fault.what()
                                                              : spec_file + ": " + fault.what();
}

/// Runs `step`, and names `spec_file` in any SpecMismatch that it throws.
template <typename Step>
auto blaming(const std::string& spec_file, const Step& step) {
  try {
    return step();
  } catch (const SpecMismatch& mismatch) {
    throw InputError(message_of(mismatch, spec_file));
  }
}

/// Equal for specs that bind_model() joins to the same files in the same way.
std::string binding_of(const Spec& spec);

/// Equal for rows that can share one Model.
inline std::string use_of(const Instance& instance, const Spec& spec) {
  return instance.onnx_path + '\n' + binding_of(spec);
}

/// `file` as a spec without declared networks uses it. Throws InputError.
Network network_for(const Spec& spec, OnnxFile file, Wiring wiring);

/// The model that `spec` speaks of; or one that takes the same points as `like`, which is that. Throws
/// SpecMismatch, or InputError for a file.
Model bind_model(const Spec& spec, const ModelFiles& files, const Wiring& wiring,
                 const std::function<OnnxFile(const std::filesystem::path&)>& open,
                 const Model* like = nullptr);

/// Throws SpecMismatch unless `outputs`, which a Replayer gave, are those that the spec declares.
void check_outputs(const Spec& spec, const Model& model, std::span<const Tensor> outputs);

/// For the user: which of the `outputs` a spec reads, unless that is plainly all, and how a file was
/// converted.
std::vector<Notice> remarks_on(const Spec& spec, const Model& model, std::span<const Tensor> outputs);

/// See Finding::declarations.
std::string declarations_of(const Spec& spec);

}  // namespace harrow
