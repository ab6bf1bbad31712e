#pragma once

#include <functional>
#include <string>
#include <vector>

#include "problem/data_listing.h"

namespace harrow {

class TaskProperty;

/// The model's answer for one sample of the data.
struct Trial {
  /// Null for a point that is no sample.
  const Sample* sample;
  Answer answer;
};

/// Decides which of a model's outputs a run reads, and what says which class they give. Where the files allow
/// readings with different results, it throws InputError and names the flag that settles it.
class OutputReading {
 public:
  /// Chooses the outputs, and gives the recipe of `data` their number. `try_samples` runs the model on a few
  /// samples, and is called only where that is needed. All arguments must outlive it.
  OutputReading(const Plan& plan, const OnnxFile& file, const Wiring& wiring, DataListing& data,
                std::function<std::vector<Trial>()> try_samples);

  /// The names that the model's label has for its classes; none if it has no such.
  [[nodiscard]] std::vector<std::string> own_classes() const;

  /// The model's answer for the first sample, with the outputs that a task reads.
  [[nodiscard]] KnownAnswer known_answer() const;

  /// Completes the recipe, once the samples' labels count the classes from 0. Under `--agrees-with`, the
  /// other model may have a label too.
  void settle_property(bool other_has_label);

 private:
  void choose_for(const TaskProperty& task);
  void check_answers(const TaskProperty& task);
  [[nodiscard]] std::vector<Tensor> chosen_of(const Answer& answer) const;
  [[nodiscard]] const std::vector<Trial>& trials();
  [[nodiscard]] std::vector<double> scores_in(const Trial& trial) const;
  [[nodiscard]] bool are_probabilities();
  [[nodiscard]] std::string names_of(const std::vector<size_t>& tensors) const;

  void choose_list_of_classes();
  void check_list_of_classes() const;
  void check_whole_text_outputs() const;
  void settle_elements();
  void follow_cutoff();
  [[nodiscard]] bool follow_label();
  void follow_scores();
  void settle_default_cutoff();

  const Plan& plan_;
  const OnnxFile& file_;
  DataListing& data_;
  std::function<std::vector<Trial>()> try_samples_;
  std::vector<Trial> trials_;
  /// The model's outputs of numbers, an example of each, and the places of those that are read.
  std::vector<Output> outputs_;
  Answer example_;
  std::vector<size_t> chosen_;
};

}  // namespace harrow
