#include "data/label_list.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <numeric>
#include <set>

#include "data/cells.h"
#include "data/labels.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// A file's name without its folder, as std::filesystem::path parts it, which is slow for many.
struct NameParts {
  NameParts(std::string_view path, const char* slashes) : name(path.substr(path.find_last_of(slashes) + 1)) {
    const size_t dot = name.rfind('.');
    stem = dot == 0 || name == ".." ? name : name.substr(0, dot);
  }

  [[nodiscard]] std::string_view extension() const { return name.substr(stem.size()); }

  std::string_view name;
  std::string_view stem;
};

/// The samples that a cell may name: by their file's name, with or without its folder and its extension.
class FileNames {
 public:
  explicit FileNames(const Dataset& dataset) {
    if (!dataset.array.empty()) return;
    samples_.reserve(3 * dataset.samples.size());
    for (size_t sample = 0; sample < dataset.samples.size(); ++sample) {
      const NameParts file(dataset.samples[sample].name, "/");
      add(file.name, sample);
      add(file.stem, sample);
      if (std::string small = lowercase(file.stem); small != file.stem)
        add(small_stems_.emplace_back(std::move(small)), sample);
      extensions_.insert(lowercase(file.extension()));
    }
  }

  [[nodiscard]] std::span<const size_t> find(const std::string& cell) const {
    if (samples_.empty()) return {};
    const NameParts file(cell, "/\\");
    auto found = samples_.find(file.name);
    if (found == samples_.end()) {
      // A fraction is no name with an extension.
      const std::string_view stem = parse_number(cell) ? cell : file.stem;
      found = samples_.find(stem);
      if (found == samples_.end()) found = samples_.find(lowercase(file.name));
      if (found == samples_.end()) found = samples_.find(lowercase(stem));
    }
    if (found == samples_.end()) return {};
    return {found->second.data(), found->second.size()};
  }

  [[nodiscard]] bool has_own_extension(const std::string& cell) const {
    return extensions_.contains(lowercase(NameParts(cell, "/").extension()));
  }

 private:
  void add(std::string_view key, size_t sample) {
    auto& named = samples_[key];
    if (named.empty() || named.back() != sample) named.push_back(sample);
  }

  std::deque<std::string> small_stems_;
  /// The keys lie in those, and in the samples' names.
  boost::unordered_flat_map<std::string_view, boost::container::small_vector<size_t, 1>> samples_;
  std::set<std::string> extensions_;
};

class LabelList {
 public:
  LabelList(std::string bytes, std::string file, const Dataset& dataset)
      : file_(std::move(file)), dataset_(dataset), names_(dataset) {
    for (CsvRecord& record : parse_csv(decode_text(std::move(bytes), file_))) {
      if (record.unclosed_quote) reject(at_line(file_, record.line), "a quote is never closed");
      lines_.push_back({record.line, std::move(record).aligned()});
    }
    part_words();
    for (const Line& line : lines_) width_ = std::max(width_, line.cells.size());
    // Titles
    lines_.erase(lines_.begin(), std::ranges::find_if(lines_, [&](const Line& line) {
                   return width_ == 1 || line.cells.size() > 1 || !names_.find(line.cells[0]).empty();
                 }));
    for (Line& line : lines_) line.cells.resize(width_);
    find_files();
    take_heading();
  }

  /// One for each sample.
  [[nodiscard]] std::vector<std::string> labels(const DataRequest& request) const {
    if (!files_ && lines_.size() != dataset_.samples.size()) {
      reject(file_, "it has {}, but there are {}; give one a line", count_of(std::ssize(lines_), "label"),
             count_of(std::ssize(dataset_.samples), "sample"));
    }
    Places columns = label_columns(request.label_column, request.wants_tags);
    if (!files_ && request.label_column.empty()) check_order(columns);
    const Vocabulary classes(request.classes);
    const bool name_classes = !heading_.empty() && std::ranges::all_of(columns, [&](size_t column) {
      return classes.find(heading_[column]).has_value();
    });
    if (request.wants_tags && name_classes)
      std::ranges::sort(columns, {}, [&](size_t column) { return classes.find(heading_[column]); });
    std::vector<std::optional<std::string>> found(dataset_.samples.size());
    for (size_t place = 0; place < lines_.size(); ++place) {
      const Line& line = lines_[place];
      for (const size_t sample :
           files_ ? names_.find(line.cells[*files_]) : std::span(&std::as_const(place), 1)) {
        const std::string label =
            request.wants_tags ? tags_in(line, columns) : label_in(line, columns, name_classes);
        if (found[sample].value_or(label) != label)
          reject(at_line(file_, line.number), "an earlier line gives {} another label",
                 dataset_.samples[sample].name);
        found[sample] = label;
      }
    }
    std::vector<std::string> texts;
    for (const std::optional<std::string>& label : found) {
      if (!label) {
        reject(file_, "it names only {} of the {} images, and not {}",
               std::ssize(found) - std::ranges::count(found, std::optional<std::string>()), found.size(),
               dataset_.samples[texts.size()].name);
      }
      texts.push_back(*label);
    }
    return texts;
  }

 private:
  using Places = std::vector<size_t>;
  struct Line {
    size_t number;
    std::vector<std::string> cells;
  };

  /// For all labels on one line, and for a file's name and its label with a space between them.
  void part_words() {
    if (lines_.size() == 1 && dataset_.samples.size() > 1) {
      const Line only = lines_[0];
      lines_.clear();
      for (std::string& cell : only.cells.size() > 1 ? std::vector(only.cells) : split(only.cells[0], ' '))
        lines_.push_back({only.number, {std::move(cell)}});
    }
    for (Line& line : lines_) {
      const std::string text = line.cells[0];
      const size_t space = line.cells.size() == 1 ? text.rfind(' ') : std::string::npos;
      if (space == std::string::npos) continue;
      const std::string name(trim(text.substr(0, space)));
      if (names_.has_own_extension(name) || !names_.find(name).empty())
        line.cells = {name, text.substr(space + 1)};
    }
  }

  /// The column that names the most images. Numbers may be labels, and count only if they come first or name
  /// all.
  void find_files() {
    size_t most = 0;
    for (size_t column = 0; column < width_ && width_ > 1; ++column) {
      std::vector<bool> is_named(dataset_.samples.size());
      bool has_files = false;
      for (const Line& line : lines_) {
        for (const size_t sample : names_.find(line.cells[column])) is_named[sample] = true;
        has_files = has_files || names_.has_own_extension(line.cells[column]);
      }
      const auto named = static_cast<size_t>(std::ranges::count(is_named, true));
      const bool counts = has_files || named == dataset_.samples.size() || (column == 0 && is_unique(0));
      const size_t merit = counts ? 2 * named + (has_files ? 1 : 0) : 0;
      if (merit > most && !is_called_label(lines_[0].cells[column]))
        std::tie(most, files_) = std::pair(merit, column);
    }
  }

  /// A line too many is a heading if its words are its own. Above numbers, there may be titles too.
  void take_heading() {
    const auto has_own_word = [&](const Line& line) {
      return std::ranges::any_of(all_columns(), [&](size_t column) {
        const auto is_same = [&](const Line& other) { return other.cells[column] == line.cells[column]; };
        // pandas calls columns without names by their numbers.
        const bool may_name = !number_in_cell(line.cells[column]) ||
                              (column > 1 && line.cells[column] == std::to_string(column));
        return column != files_ && may_name && std::ranges::count_if(lines_, is_same) == 1;
      });
    };
    const auto is_above_numbers = [&] { return width_ == 1 && number_in_cell(lines_.back().cells[0]); };
    while (lines_.size() > 1) {
      const bool is_spare = files_ ? heading_.empty() && names_.find(lines_[0].cells[*files_]).empty() &&
                                         !names_.has_own_extension(lines_[0].cells[*files_])
                                   : lines_.size() == dataset_.samples.size() + 1 ||
                                         (lines_.size() > dataset_.samples.size() && is_above_numbers());
      const bool is_named = heading_.empty() && lines_[0].cells.size() > 1 &&
                            std::ranges::any_of(lines_[0].cells, is_called_label);
      if (!is_named && !(is_spare && (files_ || has_own_word(lines_[0])))) break;
      heading_ = lines_[0].cells;
      lines_.erase(lines_.begin());
    }
  }

  [[nodiscard]] Places all_columns() const {
    Places columns(width_);
    std::iota(columns.begin(), columns.end(), 0);
    return columns;
  }

  [[nodiscard]] bool is_unique(size_t column) const {
    std::set<std::string_view> cells;
    return std::ranges::all_of(lines_,
                               [&](const Line& line) { return cells.insert(line.cells[column]).second; });
  }

  [[nodiscard]] bool are_flags(const Places& columns) const {
    return columns.size() > 1 && std::ranges::all_of(lines_, [&](const Line& line) {
             return std::ranges::all_of(columns, [&](size_t column) {
               const std::optional<double> number = number_in_cell(line.cells[column]);
               return number == 0 || number == 1;
             });
           });
  }

  /// One; or several that are one-hot.
  [[nodiscard]] Places label_columns(const std::string& wanted, bool are_tags) const {
    Places columns = all_columns();
    const auto name_of = [&](size_t column) { return heading_.empty() ? "" : heading_[column]; };
    std::erase_if(columns, [&](size_t column) {
      return column == files_ ||
             std::ranges::all_of(lines_, [&](const Line& line) { return line.cells[column].empty(); });
    });
    Places named = columns;
    std::erase_if(named, [&](size_t column) {
      const bool is_axis =
          simplified(name_of(column)) == "y" && std::ranges::count(heading_, "x", simplified) > 0;
      if (wanted.empty()) return !is_called_label(name_of(column)) || is_axis;
      return lowercase(wanted) != lowercase(name_of(column)) && wanted != std::to_string(column + 1);
    });
    if (named.size() == 1) return named;
    if (!wanted.empty())
      reject(file_, "--label-column names {}, which is none of its columns of labels", excerpt(wanted));
    if (named.empty() && columns.size() > 1 && !files_ && (lines_.size() > 2 || !are_flags(columns)) &&
        is_unique(columns[0]) && (columns.size() > 2 || !is_unique(columns[1]) || counts_up(columns[0])))
      columns.erase(columns.begin());  // an id
    if (columns.size() == 1 || are_tags || (named.empty() && are_flags(columns))) return columns;
    reject(file_, "{} of its columns could hold the labels; name one with --label-column. Or, {}",
           columns.size(), kForRegression);
  }

  /// Ids that count the samples in another order may be their places, or may have been shuffled with them, as
  /// an index without a name has.
  void check_order(const Places& labels) const {
    for (const size_t column : all_columns()) {
      Spread ids;
      for (const Line& line : lines_) ids.add(parse_number(line.cells[column]).value_or(-1));
      const bool are_places = ids.is_whole && ids.lies_within(0, static_cast<double>(lines_.size())) &&
                              ids.high - ids.low + 1 == static_cast<double>(lines_.size());
      if (!are_places || std::ranges::count(labels, column) > 0 || lines_.size() < 3 ||
          (!heading_.empty() && heading_[column].empty()) || !is_unique(column) || counts_up(column))
        continue;
      reject(file_,
             "column {} numbers the samples in another order than its lines; sort them by it, or name the "
             "labels with --label-column to take the lines as they are",
             column + 1);
    }
  }

  [[nodiscard]] bool counts_up(size_t column) const {
    const double first = parse_number(lines_[0].cells[column]).value_or(0);
    return std::ranges::all_of(lines_, [&](const Line& line) {
      return parse_number(line.cells[column]) == first + static_cast<double>(&line - lines_.data());
    });
  }

  [[nodiscard]] std::string tags_in(const Line& line, const Places& columns) const {
    std::vector<double> flags;
    for (const size_t column : columns) flags.push_back(number_in_cell(line.cells[column]).value_or(-1));
    return tag_set_of(flags, at_line(file_, line.number));
  }

  [[nodiscard]] std::string label_in(const Line& line, const Places& columns, bool name_classes) const {
    if (columns.size() == 1) return line.cells[columns[0]];
    const auto is_on = [&](size_t column) { return number_in_cell(line.cells[column]) == 1; };
    if (std::ranges::count_if(columns, is_on) != 1) {
      reject(at_line(file_, line.number),
             "this sample has none or several of its tags, and robustness needs one class for each; {}",
             kForOtherOutputs);
    }
    const auto on = std::ranges::find_if(columns, is_on);
    return name_classes ? heading_[*on] : std::to_string(on - columns.begin());
  }

  std::string file_;
  const Dataset& dataset_;
  FileNames names_;
  std::vector<Line> lines_;
  size_t width_ = 1;
  std::vector<std::string> heading_;
  /// The column that says whose label a line has.
  std::optional<size_t> files_;
};

}  // namespace

void read_label_list(std::string bytes, const DataRequest& request, Dataset& dataset) {
  set_labels(LabelList(std::move(bytes), request.labels, dataset).labels(request), dataset);
}

}  // namespace harrow
