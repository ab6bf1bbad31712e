#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/onnx_file.h"

namespace harrow {

class TextInput;
class Tokenizer;

/// What the user has said of how a spec meets a model's file.
struct Wiring {
  /// The outputs that specs read, by name. If empty, Harrow chooses.
  std::vector<std::string> outputs;
  /// Inputs that specs leave out, with the value of all their elements.
  std::map<std::string, double> held;
  bool nnet_scaling = true;
  /// Unless empty, the shape of the one input that is searched.
  Shape shape;
  /// See Network.
  bool standardizes = false;
  /// Unless null, a point is a text, which the model takes through this.
  std::shared_ptr<const Tokenizer> tokenizer;

  /// From the values of `--outputs` and `--hold`. Throws InputError with the cause alone.
  static Wiring parse(const std::string& outputs, const std::string& held, bool nnet_scaling = true);
};

/// One use of an ONNX file.
struct Network {
  OnnxFile file;
  /// Those that are searched, for one sample and with every size settled.
  std::vector<Port> inputs;
  /// Inner tensors that count as outputs, ahead of the file's own.
  std::vector<std::string> hidden;
  /// Those of the file that are read.
  std::vector<Output> outputs;
  /// Harrow has chosen them, not the user.
  bool outputs_are_guessed = false;
  /// With their open sizes; see held_shape().
  std::vector<std::pair<Port, double>> held;
  /// The file takes so many samples at once. It is given copies of one, and its first answer counts.
  std::int64_t batch = 1;
  /// It has no inputs of its own, and reads those of the first network.
  bool shares_inputs = false;
  /// The output that says which class the network gives, in place of its scores. Empty if those decide.
  std::string label;
  /// The file takes its one input with a mean of 0 and a variance of 1, as Hugging Face's speech models do.
  bool standardizes = false;
  static constexpr float kLeastVariance = 1e-7F;
  /// Unless null, its one input is a text, and the file's own come from this.
  std::shared_ptr<const TextInput> text;

  /// Lets the file's label decide, if it has one for each sample.
  void heed_label();
  /// Adds the inputs of `wiring.held`.
  void hold(const Wiring& wiring);
  /// Takes the outputs that `wiring` names, or else those that a spec with so many `variables` most likely
  /// means. With 0 variables, they are all that hold numbers and are not random. Throws InputError.
  void choose_outputs(const Wiring& wiring, std::int64_t variables);
};

/// That of a held input, whose open sizes are those of the `first` that is searched. A mask lacks the axis of
/// the channels.
Shape held_shape(Shape shape, const Shape& first);

/// The inputs of `file` that `wiring` does not hold. Throws InputError if it names one that is not there.
std::vector<Port> searched_inputs(const OnnxFile& file, const Wiring& wiring);

/// The first size of all `ports`, if they have axes after it and it is the same; else 1.
std::int64_t fixed_batch(const std::vector<Port>& ports);

/// `file` as a VNN-LIB 1.0 spec with so many `inputs` and `outputs` uses it. Symbolic sizes are 1; but those
/// after the first are equal and larger if that gives `inputs` elements. So a fixed batch may count as 1.
Network plain_network(OnnxFile file, std::int64_t inputs = 0, std::int64_t outputs = 0,
                      const Wiring& wiring = {});

}  // namespace harrow
