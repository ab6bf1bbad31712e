#include "engine/text_engine.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "model/wrapping.h"
#include "support/error.h"
#include "support/unicode.h"

namespace harrow {

TextEngine::TextEngine(const Model& model, const OrtSamples& reference, std::span<const double> example,
                       const std::string& requested, const Hardware& hardware)
    : OrtEngine(model, reference, hardware.pool),
      model_(model),
      hardware_(hardware),
      example_(text_at(example)),
      requested_(requested),
      padded_name_(requested != "auto" ? requested
                   : hardware.gpu >= 0 ? "torch"
                                       : "simd"),
      wants_tries_(requested != "auto" || hardware.gpu >= 0),
      too_long_(requested == "ort" ? 0 : INT64_MAX) {}

std::string TextEngine::prepare() {
  if (!fit(input().tokens_of({&example_, 1})[0]) && requested_ != "auto" && requested_ != "ort")
    reject(model_.name(), "the {} engine cannot run this model ({}); use --engine auto", requested_,
           obstacle_);
  return obstacle_;
}

int TextEngine::natural_batch(int threads) const {
  constexpr int kTextsOnGpu = 256;
  constexpr int kTextsPerThread = 32;
  return tries_texts() && padded_->on_gpu() ? kTextsOnGpu : kTextsPerThread * threads;
}

/// A length that is a power of two leaves room for the texts to come, but the model may have no such.
bool TextEngine::fit(const Tokens& text) {
  constexpr std::int64_t kUsualLength = 64;
  const std::int64_t least = input().length_of(text);
  const auto doubled = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least)));
  for (const std::int64_t length : {std::max(doubled, kUsualLength), doubled, least}) {
    if (least <= length_ || length >= too_long_ ||
        (length > least && !input().ignores_padding() && padded_) ||
        (length > least && input().fixed_length() > 0))
      continue;
    obstacle_ = build(length, text);
    if (!obstacle_.empty()) too_long_ = length;
  }
  return least <= length_;
}

std::string TextEngine::build(std::int64_t length, const Tokens& example) {
  constexpr double kLargestError = 0.02;
  Network network = model_.networks[0];
  network.inputs = input().ports(length);
  network.text.reset();
  network.file.parse_again();
  std::vector<Network> networks;
  networks.push_back(std::move(network));
  const Model of_tokens(std::move(networks));
  if (!of_tokens.graph) return of_tokens.obstacle;
  std::optional<EmbeddedGraph> embedded = with_embeddings_as_inputs(*of_tokens.graph, length);
  if (!embedded) return "it looks its tokens up in no table";
  if (embedded->graph.outputs() != dimensions().outputs) return "its outputs depend on the text's length";
  std::unique_ptr<Engine> engine = make_engine(padded_name_, embedded->graph, hardware_);
  table_ = embedded->table;
  width_ = embedded->width;

  std::vector<float> outputs(dimensions().outputs);
  engine->evaluate({.lanes = 1, .inputs = padded_inputs({&example, 1}, length), .outputs = outputs});
  const std::vector<double> expected =
      flatten(unless_it_fails([&] { return replayer().run_tokens({&example, 1}); }));
  if (input().ignores_padding() && !(relative_error(outputs, expected) <= kLargestError)) {
    return fmt::format("the {} engine is off from ONNX Runtime on a padded text", padded_name_);
  }
  padded_ = std::move(engine);
  length_ = length;
  return "";
}

std::span<const float> TextEngine::embedding(std::int64_t id) const {
  if (!table_ || id < 0 || (id + 1) * width_ > std::ssize(*table_)) return {};
  return std::span(*table_).subspan(id * width_, width_);
}

std::vector<float> TextEngine::padded_inputs(std::span<const Tokens> texts, std::int64_t length) const {
  std::vector<float> inputs;
  for (const Tokens& text : texts) {
    for (const double value : flatten(input().tensors({&text, 1}, length)))
      inputs.push_back(static_cast<float>(value));
    for (std::int64_t place = 0; place < length; ++place) {
      const size_t end = inputs.size() + width_;
      const auto row =
          embedding(place < std::ssize(text.ids) ? text.ids[place] : input().tokenizer().facts().padding);
      inputs.insert(inputs.end(), row.begin(), row.end());
      inputs.resize(end, NAN);
    }
  }
  return inputs;
}

std::vector<std::vector<float>> TextEngine::slopes(std::span<const Tokens> texts,
                                                   std::span<const float> weights) {
  const size_t outputs = dimensions().outputs;
  std::vector<size_t> places;
  std::vector<Tokens> fitting;
  std::vector<float> own_weights;
  for (size_t place = 0; place < texts.size(); ++place) {
    if (!fit(texts[place])) continue;
    places.push_back(place);
    fitting.push_back(texts[place]);
    std::ranges::copy(weights.subspan(place * outputs, outputs), std::back_inserter(own_weights));
  }
  std::vector<std::vector<float>> all(texts.size());
  if (places.empty()) return all;
  const std::vector<float> inputs = padded_inputs(fitting, length_);
  std::vector<float> results(own_weights.size());
  std::vector<float> gradients(inputs.size());
  padded_->evaluate({.lanes = static_cast<int>(places.size()),
                     .inputs = inputs,
                     .outputs = results,
                     .gradients = gradients,
                     .output_weights = own_weights});
  for (size_t lane = 0; lane < places.size(); ++lane) {
    const float* first = gradients.data() + (lane + 1) * padded_->dimensions().inputs - length_ * width_;
    all[places[lane]].assign(first, first + fitting[lane].ids.size() * width_);
  }
  return all;
}

void TextEngine::evaluate_exactly(std::span<const std::vector<double>> points, const Take& take) {
  std::vector<std::u32string> strings(points.size());
  std::ranges::transform(points, strings.begin(),
                         [](const std::vector<double>& point) { return text_at(point); });
  const std::vector<Tokens> texts = input().tokens_of(strings);
  std::vector<size_t> padded;
  std::vector<size_t> others;
  std::vector<Tokens> batch;
  for (size_t place = 0; place < texts.size(); ++place) {
    const bool is_padded = tries_texts() && fit(texts[place]);
    (is_padded ? padded : others).push_back(place);
    if (is_padded) batch.push_back(texts[place]);
  }
  run_unpadded(texts, std::move(others), take);
  if (padded.empty()) return;
  const size_t width = dimensions().outputs;
  std::vector<float> outputs(padded.size() * width);
  padded_->evaluate({.lanes = static_cast<int>(padded.size()),
                     .inputs = padded_inputs(batch, length_),
                     .outputs = outputs});
  for (size_t lane = 0; lane < padded.size(); ++lane)
    take(padded[lane], {{outputs.data() + lane * width, outputs.data() + (lane + 1) * width}});
}

/// Texts of one length share a run, and so the reading of the weights.
void TextEngine::run_unpadded(std::span<const Tokens> texts, std::vector<size_t> places,
                              const Take& take) const {
  constexpr std::int64_t kTokensPerRun = 256;
  const auto length_at = [&](size_t place) { return input().length_of(texts[place]); };
  std::ranges::stable_sort(places, std::greater(), length_at);
  // A quantized model may scale a batch as a whole.
  const bool shares_runs = input().takes_batches() && !model_.is_quantized;
  std::vector<std::vector<size_t>> runs;
  for (const size_t place : places) {
    if (runs.empty() || !shares_runs || length_at(runs.back()[0]) != length_at(place) ||
        std::ssize(runs.back()) * length_at(place) >= kTokensPerRun)
      runs.emplace_back();
    runs.back().push_back(place);
  }
  pool().for_each(runs.size(), [&](size_t run, int /*thread*/) {
    std::vector<Tokens> batch;
    for (const size_t place : runs[run]) batch.push_back(texts[place]);
    std::vector<Values> values(batch.size());
    for (const Tensor& output : unless_it_fails([&] { return replayer().run_tokens(batch); })) {
      const std::vector<double> all = output.values();
      for (size_t i = 0; i < all.size(); ++i) values[i * batch.size() / all.size()].outputs.push_back(all[i]);
    }
    for (size_t text = 0; text < batch.size(); ++text) {
      values[text].outputs.resize(dimensions().outputs, NAN);
      take(runs[run][text], values[text]);
    }
  });
}

}  // namespace harrow
