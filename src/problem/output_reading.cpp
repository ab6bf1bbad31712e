#include "problem/output_reading.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "data/frame.h"
#include "data/labels.h"
#include "problem/task_reading.h"
#include "property/model_facts.h"
#include "property/task_property.h"
#include "support/error.h"
#include "support/text.h"
#include "support/unicode.h"

namespace harrow {
namespace {

constexpr double kEvenOdds = 0.5;

/// Whether at most one axis has more than one entry.
bool is_list(const Tensor& tensor) {
  return std::ranges::count_if(tensor.shape, [](std::int64_t size) { return size != 1; }) <= 1;
}

std::int64_t highest_of(const std::vector<double>& scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

/// The classes that the data's labels take, if it has any.
std::int64_t classes_in(const Dataset& dataset) {
  std::int64_t count = std::ssize(dataset.label_names);
  for (const Sample& sample : dataset.samples)
    count = std::max(count, dataset.has_labels ? sample.label + 1 : 0);
  return count;
}

Answer example_in(const DataListing& data) {
  if (data.first_name.empty()) return example_of(*data.model, data.first_sample);
  try {
    return data.model->answer_at(data.first_sample);
  } catch (const InputError& fault) {
    reject(data.first_name, "the model fails on this first sample; check {} ({})",
           data.recipe.medium == Recipe::Medium::kText ? "its length, and that --tokenizer is the model's"
                                                       : "its size",
           fault.what());
  }
}

}  // namespace

OutputReading::OutputReading(const Plan& plan, const OnnxFile& file, const Wiring& wiring, DataListing& data,
                             std::function<std::vector<Trial>()> try_samples)
    : plan_(plan),
      file_(file),
      data_(data),
      try_samples_(std::move(try_samples)),
      outputs_(data.network().outputs),
      example_(example_in(data)),
      chosen_(outputs_.size()) {
  std::iota(chosen_.begin(), chosen_.end(), 0);
  if (const TaskProperty* task = task_of(data.recipe.terms)) {
    choose_for(*task);
    return;
  }
  const auto is_lone_number = [&](size_t place) {
    return !outputs_[place].has_scores() && element_count(example_.outputs[place].shape) <= 1;
  };
  if (plan.source.wiring.outputs.empty() && !std::ranges::all_of(chosen_, is_lone_number))
    std::erase_if(chosen_, is_lone_number);
  if (data.property().reads_classes(data.recipe.terms)) {
    if (plan.source.wiring.outputs.empty() && chosen_.size() > 1) choose_list_of_classes();
    check_list_of_classes();
  }
  data.recipe.classes = std::ssize(scores_in({nullptr, example_}));
  // A row finds its outputs by their size.
  const auto name_at = [&](size_t place) { return outputs_[place].name; };
  if (data.recipe.classes == 0 ||
      !std::ranges::equal(plain_network(file, data.inputs, data.recipe.classes, wiring).outputs, chosen_, {},
                          &Output::name, name_at))
    reject(plan.source.model.string(), "say with --outputs which of its outputs count, such as {}",
           names_of(chosen_));
}

void OutputReading::choose_for(const TaskProperty& task) {
  Recipe& recipe = data_.recipe;
  TaskTerms& terms = recipe.terms.of_task;
  terms.cutoff = plan_.property.cutoff;
  const bool has_tokens = task.name() == "transcribe";
  if (has_tokens) terms.tokens = ctc_tokens(plan_);
  if (has_tokens && terms.tokens.empty())
    reject("--task transcribe",
           "give the model's vocab.json or tokenizer.json as --tokenizer, or its tokens as --classes");
  const auto stays_within_unit = [&](size_t place) {
    const auto is_within = [&](const Answer& answer) {
      return std::ranges::all_of(answer.outputs[place].values(),
                                 [](double value) { return value >= 0 && value <= 1; });
    };
    return is_within(example_) && std::ranges::all_of(trials(), is_within, &Trial::answer);
  };
  const auto other_shape = [&](size_t place) {
    for (const Trial& trial : recipe.has_own_sizes ? trials() : std::span<const Trial>()) {
      if (trial.answer.outputs[place].shape != example_.outputs[place].shape)
        return trial.answer.outputs[place].shape;
    }
    return Shape();
  };
  const Frame frame =
      recipe.medium == Recipe::Medium::kFile ? frame_of(recipe.shape, recipe.channels_last) : Frame();
  const Shape& input = recipe.shape;
  const std::ptrdiff_t spatial = std::max<std::ptrdiff_t>(std::ssize(input) - 2, 0);
  const auto sides = input.end() - spatial - (recipe.channels_last && spatial > 0 ? 1 : 0);
  chosen_ = task.settle({.model = plan_.source.model.string(),
                         .outputs = outputs_,
                         .values = example_.outputs,
                         .are_named = !plan_.source.wiring.outputs.empty(),
                         .frame = frame,
                         .input_sides = frame.is_image() && spatial <= 2 ? Shape{frame.height, frame.width}
                                                                         : Shape(sides, sides + spatial),
                         .named_classes = data_.given_classes.size(),
                         .stays_within_unit = stays_within_unit,
                         .other_shape = other_shape},
                        terms);
  for (const size_t place : chosen_) recipe.outputs.push_back(outputs_[place].name);
  recipe.classes = std::ssize(scores_in({nullptr, example_}));
  const auto& most = plan_.region.transforms.most;
  if (task.sees_whole_images() && plan_.region.has_own_transforms &&
      std::any_of(most.begin() + Transform::kAcross, most.end(), [](float limit) { return limit > 0; }))
    reject(
        "--transforms",
        "a box or a mask would move with the image; under --task {}, take only brightness, contrast and blur",
        task.name());
  if (plan_.source.is_checked) check_answers(task);
}

std::vector<Tensor> OutputReading::chosen_of(const Answer& answer) const {
  std::vector<Tensor> chosen;
  chosen.reserve(chosen_.size());
  for (const size_t place : chosen_) chosen.push_back(answer.outputs[place]);
  return chosen;
}

void OutputReading::check_answers(const TaskProperty& task) {
  constexpr size_t kFewestTrials = 4;
  const auto blankness_of = [&](const Answer& answer) {
    return task.blankness(chosen_of(answer), data_.recipe.terms.of_task);
  };
  const std::string first = blankness_of(example_);
  const auto is_alike = [&](const Trial& trial) { return blankness_of(trial.answer) == first; };
  if (first.empty() || trials().size() < kFewestTrials || !std::ranges::all_of(trials(), is_alike)) return;
  reject(plan_.source.data.string(),
         "the model {} in all {} samples that were tried, so it may be given the data in the wrong way. "
         "Check {}. If all is as you mean it, give --no-check-reading",
         first, trials().size(),
         data_.recipe.medium == Recipe::Medium::kSound ? "--sample-rate and --standardize"
                                                       : "--range, --mean, --std, --channels and --cutoff");
}

KnownAnswer OutputReading::known_answer() const {
  if (data_.recipe.outputs.empty() || !all_finite(scores_in({nullptr, example_}))) return {};
  return {data_.first_sample, std::make_shared<const Answer>(Answer{chosen_of(example_)})};
}

const std::vector<Trial>& OutputReading::trials() {
  if (trials_.empty()) trials_ = try_samples_();
  if (trials_.empty()) trials_ = {{nullptr, example_}};
  return trials_;
}

std::vector<double> OutputReading::scores_in(const Trial& trial) const {
  std::vector<double> scores;
  for (const size_t place : chosen_)
    std::ranges::copy(trial.answer.outputs[place].values(), std::back_inserter(scores));
  return scores;
}

bool OutputReading::are_probabilities() {
  return std::ranges::all_of(trials(), [&](const Trial& trial) { return sum_to_one(scores_in(trial)); });
}

std::string OutputReading::names_of(const std::vector<size_t>& tensors) const {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const size_t place : tensors) names.push_back(excerpt(outputs_[place].name));
  return fmt::to_string(fmt::join(names, " and "));
}

/// The only tensor with a score for each label; or the first, if all give the same classes, as logits and
/// their softmax do.
void OutputReading::choose_list_of_classes() {
  const auto size_of = [&](size_t place) { return element_count(example_.outputs[place].shape); };
  std::vector<size_t> fitting = chosen_;
  std::erase_if(fitting, [&, classes = classes_in(data_.dataset)](size_t place) {
    return std::max<std::int64_t>(size_of(place), 2) != classes || !is_list(example_.outputs[place]);
  });
  if (!fitting.empty()) chosen_ = fitting;
  const auto gives_same_classes = [&](size_t place) {
    const auto agrees = [&](const Trial& trial) {
      const std::vector<Tensor>& tensors = trial.answer.outputs;
      return highest_of(tensors[place].values()) == highest_of(tensors[chosen_[0]].values());
    };
    return size_of(place) == size_of(chosen_[0]) && size_of(place) > 1 &&
           std::ranges::all_of(trials(), agrees);
  };
  if (!std::all_of(chosen_.begin() + 1, chosen_.end(), gives_same_classes)) {
    reject(plan_.source.model.string(),
           "it has the outputs {}; name the one with the classes' scores with --outputs", names_of(chosen_));
  }
  chosen_.resize(1);
}

void OutputReading::check_list_of_classes() const {
  for (const size_t place : chosen_) {
    const Tensor& tensor = example_.outputs[place];
    if (chosen_.size() > 1 && element_count(tensor.shape) > 1)
      reject("--outputs", "{} are not one list of classes; name one of them", names_of(chosen_));
    if (is_list(tensor)) continue;
    reject(
        plan_.source.model.string(),
        "its output {} has the shape {}, so it is not one list of classes, but may score each pixel, box or "
        "token; {}",
        names_of({place}), to_string(tensor.shape), kForOtherOutputs);
  }
}

std::vector<std::string> OutputReading::own_classes() const {
  const bool has_minus_one = std::ranges::count(data_.dataset.samples, -1, &Sample::label) > 0;
  return file_.classes.empty() && example_.label && has_minus_one ? std::vector<std::string>{"-1", "1"}
                                                                  : file_.classes;
}

/// Edits move the tokens, so an output for each could not be held against the sample's.
void OutputReading::check_whole_text_outputs() const {
  const Answer other = data_.model->answer_at(point_of_text(U"a", data_.inputs));

  for (const size_t place : chosen_) {
    const Shape& shape = example_.outputs[place].shape;
    if (is_list(example_.outputs[place]) && shape == other.outputs[place].shape) continue;
    reject(plan_.source.model.string(),
           "its output {} has the shape {}, and so seems to speak of each token; export the model with its "
           "pooling, so that it speaks of the whole text",
           names_of({place}), to_string(shape));
  }
}

void OutputReading::settle_property(bool other_has_label) {
  if (data_.recipe.medium == Recipe::Medium::kText) check_whole_text_outputs();
  if (task_of(data_.recipe.terms) != nullptr) return;
  if (!data_.property().reads_classes(data_.recipe.terms)) {
    if (plan_.property.cutoff)
      reject("--cutoff", "this property speaks of the outputs' values, and not of classes");
    return settle_elements();
  }
  if (plan_.property.cutoff) return follow_cutoff();
  const bool has_label = example_.label && follow_label();
  if (!has_label) follow_scores();
  if (has_label || (other_has_label && !example_.label)) data_.recipe.decider = Recipe::Decider::kLabel;
}

void OutputReading::settle_elements() {
  PropertyTerms& property = data_.recipe.terms;
  const std::int64_t count = data_.recipe.classes;
  if (!property.elements.empty() && property.elements.back() >= count)
    reject("--elements", "the model has only {}, counted from 0", count_of(count, "output"));
  if (property.kind() != "monotonicity" || plan_.property.names_elements || count == 1) return;
  if (count > 2 || !(example_.label || are_probabilities()))
    reject("--elements", "the model has {} outputs; say which must be monotonic, counted from 0, or all",
           count);
  property.elements = {1};
  data_.note(plan_.source.model,
             "the second of its two outputs is to be monotonic; --elements chooses another");
}

void OutputReading::follow_cutoff() {
  Recipe& recipe = data_.recipe;
  recipe.cutoff = plan_.property.cutoff.value();
  if (recipe.classes == 1) return;
  if (recipe.classes > 2 || !are_probabilities()) {
    reject("--cutoff", "it needs a model with one output or two probabilities, and {} has {} scores",
           plan_.source.model.string(), recipe.classes);
  }
  recipe.decider = Recipe::Decider::kCutoff;
  // So a share of votes that equals the cutoff does not lie above it.
  recipe.cutoff = nearest_value(example_.outputs[chosen_[0]].type, recipe.cutoff);
}

/// Returns false if the label belongs to another of the model's heads. The scores must lead to it, as they
/// guide the search.
bool OutputReading::follow_label() {
  Recipe& recipe = data_.recipe;
  const Scores usual{
      static_cast<std::uint32_t>(recipe.classes),
      {},
      recipe.classes == 1 ? std::optional(outputs_[chosen_[0]].is_sigmoid ? kEvenOdds : 0) : std::nullopt};
  size_t agreeing = 0;
  double highest_no = -kInfinity;
  double lowest_yes = kInfinity;
  for (const Trial& trial : trials()) {
    const std::vector<double> scores = scores_in(trial);
    const std::int64_t label = trial.answer.label.value_or(0);
    agreeing += usual.class_of(scores) == label ? 1 : 0;
    if (label == 0) highest_no = std::max(highest_no, scores.back());
    if (label != 0) lowest_yes = std::min(lowest_yes, scores.back());
  }
  recipe.cutoff = usual.cutoff.value_or(0);
  if (agreeing == trials().size()) return true;
  if (std::ranges::count_if(file_.outputs, &Output::has_scores) > std::ssize(chosen_)) return false;
  if (recipe.classes <= 2 && std::isfinite(lowest_yes - highest_no) && highest_no <= lowest_yes) {
    if (usual.cutoff) recipe.cutoff = static_cast<float>(std::midpoint(highest_no, lowest_yes));
    return true;
  }
  if (!usual.cutoff && 2 * agreeing > trials().size()) return true;
  reject(plan_.source.model.string(),
         "its label follows its output {} for only {} of {}, so that cannot guide a search; {}",
         names_of(chosen_), agreeing, count_of(std::ssize(trials()), "sample"),
         recipe.classes <= 2 ? "give the --cutoff above which class 1 lies"
                             : "export it with one score for each class");
}

void OutputReading::follow_scores() {
  if (data_.recipe.classes == 1) return settle_default_cutoff();
  const auto is_sigmoid = [&](size_t place) { return outputs_[place].is_sigmoid; };
  if (data_.dataset.has_labels || !std::ranges::all_of(chosen_, is_sigmoid) || are_probabilities()) return;
  reject(
      plan_.source.model.string(),
      "a sigmoid makes each of its {} outputs, so they may be independent tags. If they are classes, give a "
      "label for each sample; {}",
      data_.recipe.classes, kForOtherOutputs);
}

/// An output that no sigmoid makes may be a logit, or a probability all the same.
void OutputReading::settle_default_cutoff() {
  const Output& output = outputs_[chosen_[0]];
  data_.recipe.cutoff = output.is_sigmoid || !output.has_scores() ? kEvenOdds : 0;
  const auto all_trials = [&](const auto& holds) {
    return std::ranges::all_of(trials(), [&](const Trial& trial) { return holds(scores_in(trial)[0]); });
  };
  const auto right_at = [&](double cutoff) {
    return std::ranges::count_if(trials(), [&](const Trial& trial) {
      return trial.sample != nullptr && (scores_in(trial)[0] > cutoff) == (trial.sample->label == 1);
    });
  };
  const auto is_share = [](double score) { return score >= 0 && score <= 1; };
  if (!output.has_scores() && (file_.classes.size() > 2 || !all_trials(is_share)))
    reject(plan_.source.model.string(),
           "its one output is a label, which cannot guide a search; export its scores too");
  if (!output.is_sigmoid && !data_.dataset.has_labels) {
    reject(
        plan_.source.model.string(),
        "it has one output and no sigmoid; for a classifier, give the --cutoff above which class 1 lies; {}",
        kForRegression);
  }
  if (data_.recipe.cutoff == 0) {
    constexpr std::int64_t kTrialsPerChance = 8;
    const bool is_one_sided = all_trials([](double score) { return score <= 0; }) ||
                              all_trials([](double score) { return score > 0; });
    if (all_trials(is_share) || (is_one_sided && 2 * right_at(0) < std::ssize(trials())) ||
        right_at(kEvenOdds) > right_at(0) + std::ssize(trials()) / kTrialsPerChance + 1) {
      reject(plan_.source.model.string(),
             "its one output does not look like a logit; give the --cutoff above which class 1 lies, such as "
             "0.5 "
             "for a probability");
    }
  }
  data_.note(plan_.source.model, "its one output is taken for class 1 above {}; --cutoff changes that",
             data_.recipe.cutoff);
}

}  // namespace harrow
