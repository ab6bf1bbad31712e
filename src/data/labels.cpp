#include "data/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "data/table.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Places = std::map<std::int64_t, std::int64_t>;

/// The place among `classes` of each label in use; nothing unless all have one.
std::optional<Places> places_among(const Dataset& dataset, const std::vector<std::string>& classes) {
  Places places;
  for (const Sample& sample : dataset.samples) {
    if (places.contains(sample.label)) continue;
    const auto found = std::ranges::find_if(classes, [&](const std::string& name) {
      return dataset.label_names.empty() ? parse_number(name) == static_cast<double>(sample.label)
                                         : name == dataset.label_names[sample.label];
    });
    if (found == classes.end()) return std::nullopt;
    places[sample.label] = found - classes.begin();
  }
  return places;
}

/// By the names of their files, with or without the extension. Nothing unless the first column has those.
std::vector<std::string> labels_by_file(const std::vector<CsvRecord>& records, const Dataset& dataset,
                                        const std::string& file) {
  std::map<std::string, std::string> labels;
  for (const CsvRecord& record : records) {
    const std::string& first = record.cells[0];
    const size_t space = record.cells.size() > 1 ? std::string::npos : first.rfind(' ');
    if (record.cells.size() > 1 || space != std::string::npos)
      labels[std::filesystem::path(first.substr(0, space)).stem()] = record.cells.back().substr(space + 1);
  }
  std::vector<std::string> texts;
  for (const Sample& sample : dataset.samples) {
    const auto found = labels.find(std::filesystem::path(sample.name).stem());
    if (found != labels.end()) texts.push_back(found->second);
  }
  if (!texts.empty() && texts.size() < dataset.samples.size())
    reject(file, "it names only {} of the {} images", texts.size(), dataset.samples.size());
  return texts;
}

/// Several numbers on a line are a one-hot row, or else an id and the label.
std::string label_in(const CsvRecord& record, bool one_hot) {
  const auto is_on = [](const std::string& cell) { return parse_number(cell) == 1; };
  return one_hot ? std::to_string(std::ranges::find_if(record.cells, is_on) - record.cells.begin())
                 : record.cells.back();
}

bool is_zeros_and_ones(const CsvRecord& record) {
  return record.cells.size() > 1 && std::ranges::all_of(record.cells, [](const std::string& cell) {
           return parse_number(cell) == 0 || parse_number(cell) == 1;
         });
}

bool is_one_hot(const CsvRecord& record) {
  const auto count = [&](double value) { return std::ranges::count(record.cells, value, parse_number); };
  return record.cells.size() > 1 && count(1) == 1 && count(0) == std::ssize(record.cells) - 1;
}

}  // namespace

bool is_class_number(double value) {
  return std::abs(value) < limits::kVariables && value == std::floor(value);
}

std::vector<std::string> read_names(const std::filesystem::path& file) {
  std::vector<std::string> names = split(decode_text(read_input(file), file), '\n');
  std::erase(names, "");
  return names;
}

void set_labels(std::span<const std::string> texts, Dataset& dataset) {
  dataset.has_labels = true;
  const bool numeric =
      std::ranges::all_of(texts, [](const std::string& text) { return number_in_cell(text).has_value(); });
  if (!numeric) {
    const std::set<std::string> names(texts.begin(), texts.end());
    dataset.label_names.assign(names.begin(), names.end());
  }
  for (size_t i = 0; i < texts.size(); ++i) {
    Sample& sample = dataset.samples[i];
    const double number = number_in_cell(texts[i]).value_or(0);
    if (texts[i].empty()) reject(sample.name, "it has no label; give it one, or leave it out");
    if (numeric && !is_class_number(number))
      reject(sample.name, "its label is {}, which is no class; {}", number, kForRegression);
    sample.label =
        numeric ? static_cast<std::int64_t>(number)
                : std::ranges::lower_bound(dataset.label_names, texts[i]) - dataset.label_names.begin();
  }
}

void read_text_labels(std::string bytes, const std::string& file, Dataset& dataset) {
  std::vector<CsvRecord> records = parse_csv(decode_text(std::move(bytes), file));
  std::vector<std::string> texts =
      dataset.array.empty() ? labels_by_file(records, dataset, file) : std::vector<std::string>();
  if (!texts.empty()) return set_labels(texts, dataset);
  const size_t count = dataset.samples.size();
  if (records.size() == 1 && count > 1) {
    texts = records[0].cells.size() > 1 ? records[0].cells : split(records[0].cells[0], ' ');
  } else {
    const auto repeats_first = [&](const CsvRecord& record) {
      return record.cells.back() == records[0].cells.back();
    };
    const bool has_heading = records.size() == count + 1 &&
                             std::ranges::count_if(records, repeats_first) == 1 &&
                             (records[0].cells.size() > 1 || !number_in_cell(records[0].cells[0]));
    if (has_heading) records.erase(records.begin());
    const bool one_hot = std::ranges::all_of(records, is_one_hot);
    const bool are_tags = !one_hot && count > 2 && std::ranges::all_of(records, is_zeros_and_ones);
    for (const CsvRecord& record : records) {
      if (are_tags && !is_one_hot(record))
        reject(at_line(file, record.line),
               "this sample has none or several of its tags, and robustness needs one class for each; {}",
               kForOtherOutputs);
      if (record.cells.size() > 2 && !are_tags && !one_hot)
        reject(at_line(file, record.line), "expected one label, or a one-hot row; {}", kForRegression);
      texts.push_back(label_in(record, one_hot));
    }
  }
  if (texts.size() != count) {
    reject(file, "it has {}, but there are {}; give one a line", count_of(std::ssize(texts), "label"),
           count_of(static_cast<std::int64_t>(count), "sample"));
  }
  set_labels(texts, dataset);
}

std::vector<std::string> number_labels(Dataset& dataset, std::int64_t count,
                                       const std::vector<std::string>& own,
                                       const std::vector<std::string>& given, const std::string& place) {
  std::vector<std::string> names = std::ssize(own) == count ? own : std::vector<std::string>();
  if (!dataset.has_labels) return names;
  const bool are_named = !dataset.label_names.empty();
  std::optional<Places> places = dataset.is_in_order ? std::nullopt : places_among(dataset, names);
  if (!places && are_named && !dataset.is_in_order) places = places_among(dataset, given);
  if (!places && are_named) {
    if (!dataset.is_in_order && !names.empty() && !parse_number(names[0])) {
      reject(place,
             "its labels, such as {}, are not the model's, such as {}; list them in the model's order with "
             "--classes",
             excerpt(dataset.label_names[0]), excerpt(names[0]));
    }
    if (!dataset.is_in_order && std::ssize(dataset.label_names) != count) {
      reject(place,
             "it has {} by name, such as {}, but the model scores {}; list the model's in its order, one a "
             "line, with {}",
             std::ssize(dataset.label_names) == 1 ? "1 class"
                                                  : fmt::format("{} classes", dataset.label_names.size()),
             excerpt(dataset.label_names[0]), count,
             dataset.array.empty() ? "--labels or --classes" : "--classes");
    }
    names = dataset.label_names;
  }
  for (Sample& sample : dataset.samples) {
    if (places) sample.label = places->at(sample.label);
    if (sample.label < 0 || sample.label >= count) {
      reject(sample.name, "its label is {}, but the model scores only {} classes, counted from 0{}{}",
             sample.label, count, count == 2 ? "; " : "", count == 2 ? kForRegression : "");
    }
  }
  return names;
}

}  // namespace harrow
