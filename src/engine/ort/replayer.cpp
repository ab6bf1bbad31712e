#include "engine/ort/replayer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "engine/ort/session.h"
#include "model/indices.h"
#include "model/text_input.h"
#include "support/error.h"
#include "support/text.h"
#include "support/unicode.h"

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
  return {model.run_seconds + limits::kRunSecondsPerByte * bytes,
          limits::kRunBytes + limits::kRunBytesPerByte * bytes};
}

template <typename Named>
Names names_of(const std::vector<Named>& all) {
  Names names;
  for (const Named& one : all) names.push_back(one.name);
  return names;
}

Tensor filled(const Port& port, double value) {
  return make_tensor("", port.type, port.shape, std::vector<double>(element_count(port.shape), value));
}

Tensor standardized(const Tensor& input) {
  std::vector<double> values = input.values();
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  for (double& value : values) value -= mean;
  const double deviation =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count +
                Network::kLeastVariance);
  for (double& value : values) value /= deviation;
  return make_tensor(input.name, input.type, input.shape, values);
}

/// What a network's file takes, given the inputs that are searched.
struct Feed {
  explicit Feed(const Network& network)
      : ports(names_of(network.text ? network.file.inputs : network.inputs)),
        held(network.held),
        batch(network.batch),
        standardizes(network.standardizes),
        text(network.text) {
    for (const auto& [port, value] : held) ports.push_back(port.name);
  }

  [[nodiscard]] std::vector<Tensor> run(const OrtSession& session, std::span<const Tensor> given,
                                        const Names& wanted, const Names& words = {}) const {
    if (text) {
      const std::vector<Tokens> tokens = text->tokens_of(std::array{text_at(given[0].values())});
      return session.run(ports, text->tensors(tokens, text->length_of(tokens[0])), wanted, words);
    }
    if (held.empty() && batch == 1 && !standardizes) return session.run(ports, given, wanted, words);
    std::vector<Tensor> all(given.begin(), given.end());
    if (standardizes) all[0] = standardized(all[0]);
    for (size_t i = 0; i < given.size() && batch > 1; ++i) {
      all[i].shape.at(0) = batch;
      const std::vector<std::byte> one = all[i].bytes;
      for (std::int64_t copy = 1; copy < batch; ++copy)
        std::ranges::copy(one, std::back_inserter(all[i].bytes));
    }
    for (auto [port, value] : held) {
      port.shape = held_shape(port.shape, given[0].shape);
      all.push_back(filled(port, value));
    }
    std::vector<Tensor> results = session.run(ports, all, wanted, words);
    for (Tensor& result : results) {
      if (result.shape.empty() || result.shape[0] != batch) continue;
      result.shape[0] = 1;
      result.bytes.resize(result.bytes.size() / batch);
    }
    return results;
  }

  Names ports;
  std::vector<std::pair<Port, double>> held;
  std::int64_t batch;
  bool standardizes;
  std::shared_ptr<const TextInput> text;
};

/// When it optimizes, ONNX Runtime computes constants where no limit reaches. So they are first computed in a
/// run of the model as it is written, and left to each run if that takes too long. Throws OrtTooLarge.
Optimizations safe_optimizations(const Network& network, const RunLimits& limits, const Names& strings) {
  std::vector<Tensor> zeros;
  zeros.reserve(network.inputs.size());
  for (const Port& port : network.inputs) zeros.push_back(filled(port, 0));
  try {
    const OrtSession session(*network.file.bytes, Optimizations::kNone, limits, strings);
    std::ignore = Feed(network).run(session, zeros, session.output_names());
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

/// A map has its scores by key, and the model's order is that of its classes.
void restore_order(Tensor& scores, const std::vector<int>& places) {
  const std::vector<double> sorted = scores.values();
  if (!places.empty() && places.size() == sorted.size())
    scores = make_tensor(scores.name, scores.type, scores.shape, take(sorted, places));
}

/// The file's tensors that follow those that are read, if those are its first.
Names later_outputs(const Network& network) {
  const Names all = names_of(network.file.outputs);
  const Names read = names_of(network.outputs);
  Names later;
  if (read.size() > all.size() || !std::equal(read.begin(), read.end(), all.begin())) return later;
  for (const Output& output : std::span(network.file.outputs).subspan(read.size())) {
    if (output.type && output.places.empty() && !output.is_random) later.push_back(output.name);
  }
  return later;
}

/// How a network's label names a class.
struct LabelReading {
  explicit LabelReading(const Network& network)
      : classes(network.file.classes),
        is_text(!std::ranges::find(network.file.outputs, network.label, &Output::name)->type) {}

  /// A model that lists no classes counts them from 0, or has -1 and 1.
  [[nodiscard]] std::int64_t class_of(double label) const {
    if (is_text || classes.empty()) return static_cast<std::int64_t>(std::max(label, 0.0));
    return std::ranges::find(classes, label, parse_number) - classes.begin();
  }

  Names classes;
  bool is_text;
};

void give_lead(std::span<double> scores, std::int64_t winner) {
  constexpr double kLead = std::numeric_limits<double>::infinity();
  if (scores.size() == 1) {
    scores[0] = winner > 0 ? kLead : -kLead;
  } else if (winner < std::ssize(scores)) {
    scores[winner] = kLead;
  }
}

}  // namespace

struct Replayer::Part {
  std::string file;
  std::vector<Port> inputs;
  bool shares_inputs;
  Feed feed;
  std::vector<Output> read;
  Fetch outputs;
  Fetch later;
  /// Exposing a tensor can change how the graph is optimized, so these have a session of their own.
  Fetch hidden;
  /// If there is one, the label is the last of `outputs`.
  std::optional<LabelReading> label;

  void fetch(const Fetch& wanted, std::span<const Tensor> given, char letter, std::vector<Tensor>& results,
             const Names& words = {}) const {
    if (wanted.names.empty()) return;
    if (given.size() < inputs.size()) reject(file, "an input of the model is not given");
    std::vector<Tensor> fetched;
    try {
      fetched = feed.run(*wanted.session, given.first(inputs.size()), wanted.names, words);
    } catch (const OrtFailure& fault) {
      refuse(file, "run", fault);
    }
    for (size_t i = 0; i < fetched.size(); ++i) {
      if (&wanted == &outputs && i < read.size() && !read[i].places.empty())
        restore_order(fetched[i], read[i].places);
      fetched[i].name = numbered_tensor(
          letter, std::ranges::count(results, letter, [](const Tensor& tensor) { return tensor.name[0]; }));
      results.push_back(std::move(fetched[i]));
    }
  }
};

Replayer::Replayer(std::shared_ptr<const Model> shared, const Replayer* sibling) : model_(std::move(shared)) {
  const Model& model = *model_;
  std::map<const std::string*, std::shared_ptr<OrtSession>> sessions;
  if (sibling != nullptr && model.has_known_sizes && sibling->model().has_known_sizes &&
      model.strings == sibling->model().strings)
    sessions[sibling->model().networks[0].file.bytes.get()] = sibling->parts_[0].outputs.session;
  const RunLimits limits = limits_of(model);
  for (const Network& network : model.networks) {
    Part& part = parts_.emplace_back(Part{network.file.path.string(), network.inputs, network.shares_inputs,
                                          Feed(network), network.outputs});
    try {
      std::shared_ptr<OrtSession>& session = sessions[network.file.bytes.get()];
      const Optimizations optimizations = model.has_known_sizes
                                              ? Optimizations::kDefault
                                              : safe_optimizations(network, limits, model.strings);
      if (!session)
        session = std::make_shared<OrtSession>(*network.file.bytes, optimizations, limits, model.strings);
      part.outputs = {session, names_of(network.outputs)};
      if (!network.label.empty() && std::ranges::count(part.outputs.names, network.label) == 0) {
        part.label.emplace(network);
        part.outputs.names.push_back(network.label);
      }
      part.later = {session, later_outputs(network)};
      Names missing;
      for (const std::string& name : network.hidden) {
        if (std::ranges::count(network.file.outputs, name, &Output::name) +
                std::ranges::count(missing, name) ==
            0)
          missing.push_back(name);
      }
      part.hidden = {missing.empty()
                         ? session
                         : std::make_shared<OrtSession>(*network.file.bytes + extra_outputs(missing),
                                                        optimizations, limits, model.strings),
                     network.hidden};
    } catch (const OrtFailure& fault) {
      refuse(network.file.conversion.empty() ? part.file
                                             : fmt::format("{} ({})", part.file, network.file.conversion),
             "load", fault);
    }
  }
}

Replayer::~Replayer() = default;

std::vector<Tensor> Replayer::shape_inputs(std::span<const double> point) const {
  std::vector<Tensor> tensors;
  for (const Part& part : parts_) {
    for (const Port& port : part.shares_inputs ? std::span<const Port>() : part.inputs) {
      const auto size = static_cast<size_t>(element_count(port.shape));
      std::span<const double> values = point.first(size);
      std::vector<double> with_gaps;
      if (std::ranges::count(values, kMissing) > 0) {
        std::ranges::replace_copy(values, std::back_inserter(with_gaps), kMissing,
                                  is_real(port.type) ? NAN : 0.0);
        values = with_gaps;
      }
      tensors.push_back(make_tensor(numbered_tensor('X', tensors.size()), port.type, port.shape, values));
      point = point.subspan(size);
    }
  }
  return tensors;
}

Answer Replayer::answer(std::span<const Tensor> inputs) const {
  const bool has_label = std::ranges::any_of(parts_, [](const Part& part) { return part.label.has_value(); });
  const Names none;
  Answer answer;
  std::span<const Tensor> rest = inputs;
  for (const Part& part : parts_) {
    const std::span<const Tensor> given = part.shares_inputs ? inputs : rest;
    if (!part.shares_inputs) rest = rest.subspan(std::min(part.inputs.size(), rest.size()));
    const size_t first = answer.outputs.size();
    part.fetch(part.hidden, given, 'H', answer.outputs);
    part.fetch(part.outputs, given, 'Y', answer.outputs, part.label ? part.label->classes : none);
    if (!has_label) continue;
    std::optional<std::int64_t> winner;
    if (part.label) {
      const std::vector<double> label = answer.outputs.back().values();
      answer.outputs.pop_back();
      if (label.size() == 1) winner = part.label->class_of(label[0]);
    }
    std::vector<double> scores = flatten(std::span(answer.outputs).subspan(first));
    if (winner) give_lead(scores, *winner);
    answer.decided.insert(answer.decided.end(), scores.begin(), scores.end());
    if (first == 0) answer.label = winner;
  }
  return answer;
}

Answer Replayer::answer_at(std::span<const double> point, const Shape& shape) const {
  if (shape.empty()) return answer(shape_inputs(point));
  return answer(std::array{make_tensor("X", parts_[0].inputs[0].type, shape, point)});
}

std::vector<Tensor> Replayer::run_tokens(std::span<const Tokens> texts) const {
  const Part& part = parts_[0];
  try {
    return part.outputs.session->run(part.feed.ports,
                                     part.feed.text->tensors(texts, part.feed.text->length_of(texts[0])),
                                     names_of(part.read));
  } catch (const OrtFailure& fault) {
    refuse(part.file, "run", fault);
  }
}

void Replayer::add_later_outputs(std::span<const Tensor> inputs, std::vector<Tensor>& results) const {
  if (parts_.size() == 1) parts_[0].fetch(parts_[0].later, inputs, 'Y', results);
}

std::string numbered_tensor(char letter, size_t position) {
  return position == 0 ? std::string(1, letter) : fmt::format("{}{}", letter, position);
}

}  // namespace harrow
