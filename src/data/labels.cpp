#include "data/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "data/cells.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Places = std::map<std::int64_t, std::int64_t>;

/// The place among `classes` of each label in use; nothing unless all have one.
std::optional<Places> places_among(const Dataset& dataset, const std::vector<std::string>& classes) {
  const Vocabulary known(classes);
  Places places;
  for (const Sample& sample : dataset.samples) {
    if (places.contains(sample.label)) continue;
    const std::optional<size_t> found = known.find(
        dataset.label_names.empty() ? std::to_string(sample.label) : dataset.label_names[sample.label]);
    if (!found) return std::nullopt;
    places[sample.label] = static_cast<std::int64_t>(*found);
  }
  return places;
}

/// Names that neither the model nor the user has listed go in sorted order.
void check_sorted_names(const Dataset& dataset, std::int64_t count, const std::vector<std::string>& own,
                        const std::vector<std::string>& given, const std::string& place) {
  const auto stranger_to = [&](const std::vector<std::string>& classes) {
    const Vocabulary known(classes);
    const auto found =
        std::ranges::find_if(dataset.label_names, [&](const std::string& name) { return !known.find(name); });
    return excerpt(found == dataset.label_names.end() ? dataset.label_names[0] : *found);
  };
  if (!own.empty() && !parse_number(trim(own[0]))) {
    reject(place,
           "its labels, such as {}, are not the model's, such as {}; list them in the model's order with "
           "--classes",
           stranger_to(own), excerpt(own[0]));
  }
  const Vocabulary listed(given);
  if (std::ranges::any_of(dataset.label_names,
                          [&](const std::string& name) { return listed.find(name).has_value(); }))
    reject(place, "--classes lists some of its labels, but not {}", stranger_to(given));
  const auto is_word = [&](const Sample& sample) {
    return !number_in_cell(dataset.label_names[sample.label]);
  };
  constexpr std::int64_t kSamplesPerSlip = 10;
  if (std::ranges::count_if(dataset.samples, is_word) * kSamplesPerSlip <= std::ssize(dataset.samples)) {
    const auto odd = std::ranges::find_if(dataset.samples, is_word);
    if (odd != dataset.samples.end()) {
      reject(
          odd->name,
          "its label is {}, and nearly all others are numbers; mend it, or list the classes with --classes",
          excerpt(dataset.label_names[odd->label]));
    }
  }
  if (std::ssize(dataset.label_names) == count) return;
  reject(place,
         "it has {} by name, such as {}, but the model scores {}; list the model's in its order, one a line, "
         "with {}",
         std::ssize(dataset.label_names) == 1 ? "1 class"
                                              : fmt::format("{} classes", dataset.label_names.size()),
         excerpt(dataset.label_names[0]), count,
         dataset.array.empty() ? "--labels or --classes" : "--classes");
}

}  // namespace

bool is_class_number(double value) {
  return std::abs(value) < limits::kVariables && value == std::floor(value);
}

std::string tag_set_of(std::span<const double> flags, const std::string& place) {
  std::string name(kTagSet);
  for (const double flag : flags) {
    if (flag != 0 && flag != 1)
      reject(place, "under --task tags, a sample's labels are a 0 or a 1 for each tag");
    name += flag == 1 ? '1' : '0';
  }
  return name;
}

bool is_called_label(std::string_view heading) {
  static const std::set<std::string> names = {"label", "labels", "class", "target", "y"};
  return names.contains(simplified(heading));
}

std::vector<std::string> read_names(const std::filesystem::path& file) {
  std::vector<std::string> names = split(decode_text(read_input(file), file), '\n');
  std::erase(names, "");
  return names;
}

void set_labels(std::span<const std::string> texts, Dataset& dataset) {
  dataset.has_labels = true;
  const bool numeric =
      !std::ranges::all_of(texts, is_missing) && std::ranges::all_of(texts, [](const std::string& text) {
        return number_in_cell(text) || is_missing(text);
      });
  if (!numeric) {
    const std::set<std::string> names(texts.begin(), texts.end());
    dataset.label_names.assign(names.begin(), names.end());
  }
  for (size_t i = 0; i < texts.size(); ++i) {
    Sample& sample = dataset.samples[i];
    const double number = number_in_cell(texts[i]).value_or(0);
    if (texts[i].empty() || (numeric && is_missing(texts[i])))
      reject(sample.name, "it has no label; give it one, or leave it out");
    if (numeric && !is_class_number(number))
      reject(sample.name, "its label is {}, which is no class; {}", number, kForRegression);
    sample.label =
        numeric ? static_cast<std::int64_t>(number)
                : std::ranges::lower_bound(dataset.label_names, texts[i]) - dataset.label_names.begin();
  }
}

Numbering number_labels(Dataset& dataset, std::int64_t count, const std::vector<std::string>& own,
                        const std::vector<std::string>& given, const std::string& place) {
  std::vector<std::string> names = std::ssize(own) == count ? own : std::vector<std::string>();
  if (!dataset.has_labels) return {names};
  const bool are_named = !dataset.label_names.empty();
  const char* basis = "as the model's own labels";
  std::optional<Places> places = dataset.is_in_order ? std::nullopt : places_among(dataset, names);
  if (!places && are_named && !dataset.is_in_order) {
    basis = "in the order of --classes";
    places = places_among(dataset, given);
  }
  if (!places)
    basis = dataset.is_in_order ? "in the order of --labels"
            : are_named         ? "in sorted order"
                                : "counted from 0";
  if (!places && are_named) {
    if (!dataset.is_in_order) check_sorted_names(dataset, count, names, given, place);
    names = dataset.label_names;
  }
  for (Sample& sample : dataset.samples) {
    if (places) sample.label = places->at(sample.label);
    if (sample.label < 0 || sample.label >= count) {
      reject(sample.name, "its label is {}, but the model scores only {} classes, counted from 0{}{}",
             sample.label, count, count == 2 ? "; " : "", count == 2 ? kForRegression : "");
    }
  }
  return {names, basis};
}

}  // namespace harrow
