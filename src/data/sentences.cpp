#include "data/sentences.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "data/cells.h"
#include "data/labels.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"
#include "support/unicode.h"

namespace harrow {
namespace {

bool is_called_text(std::string_view heading) {
  static const std::set<std::string> names = {"text",    "texts",    "sentence", "sentences",
                                              "review",  "tweet",    "comment",  "content",
                                              "message", "question", "query",    "utterance"};
  return names.contains(simplified(heading));
}

/// A line break where the lines are all there is. Prose has commas, so those do not part a `.txt` file.
char delimiter_in(std::string_view text, const std::string& file) {
  const std::string_view first = trim(text).substr(0, trim(text).find('\n'));
  if (trim(first).find('\t') != std::string::npos || has_extension(file, ".tsv")) return '\t';
  return has_extension(file, ".csv") ? delimiter_of(first) : '\n';
}

/// A first line that names both texts and labels shows its own delimiter, and that those above it are titles.
/// Else the table begins at the top.
std::pair<char, size_t> delimiter_and_first_line(std::string_view text, const std::string& file) {
  constexpr int kMostTitles = 8;
  for (const char delimiter : {'\t', ',', ';', '|'}) {
    CsvReader reader(text, delimiter);
    for (int line = 0; line <= kMostTitles; ++line) {
      const std::optional<CsvRecord> record = reader.next_of_prose();
      if (!record) break;
      if (std::ranges::any_of(record->cells, is_called_text) &&
          std::ranges::any_of(record->cells, is_called_label))
        return {delimiter, record->line};
      const bool is_row = record->cells.size() > 1 && parse_number(trim(record->cells.back()));
      if (is_row) break;
    }
  }
  return {delimiter_in(text, file), 1};
}

}  // namespace

Sentences::Sentences(std::string bytes, std::string file, const std::string& column)
    : file_(std::move(file)) {
  std::string text = decode_verbatim(std::move(bytes), file_);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  if (text.find('\0') != std::string::npos)
    reject(file_, "this is not text; give sentences as .txt, .csv or .tsv");
  const auto [delimiter, first_line] = delimiter_and_first_line(text, file_);
  CsvReader reader(text, delimiter);
  while (std::optional<CsvRecord> record = reader.next_of_prose()) {
    if (record->line >= first_line) lines_.push_back({record->line, std::move(record->cells)});
  }
  if (!lines_.empty()) width_ = lines_[0].cells.size();
  take_heading();
  if (lines_.empty()) reject(file_, "it has no sentence");
  for (Line& line : lines_) {
    while (line.cells.size() > width_ && trim(line.cells.back()).empty()) line.cells.pop_back();
    if (line.cells.size() != width_) {
      reject(at_line(file_, line.number),
             "it has {}, and the first line has {}; a text with a delimiter in it needs quotes",
             count_of(std::ssize(line.cells), "cell"), width_);
    }
  }
  column.empty() ? choose_column() : void(column_ = find_column(column, "--text-column"));
}

/// It names a column of texts or of labels, or has a word above a number.
void Sentences::take_heading() {
  if (lines_.empty()) return;
  const std::vector<std::string>& first = lines_[0].cells;
  bool is_heading = false;
  for (size_t column = 0; column < width_; ++column) {
    const std::vector<std::string>& last = lines_.back().cells;
    is_heading = is_heading || is_called_text(first[column]) ||
                 (width_ > 1 && is_called_label(first[column])) ||
                 (width_ > 1 && column < last.size() && !parse_number(trim(first[column])) &&
                  parse_number(trim(last[column])));
  }
  if (!is_heading) return;
  for (const std::string& name : first) heading_.emplace_back(trim(name));
  // Files that were joined repeat it.
  std::erase_if(lines_, [own = first](const Line& line) { return line.cells == own; });
}

/// The only one that is called so, or whose cells mostly have several words.
void Sentences::choose_column() {
  std::vector<size_t> wordy;
  std::vector<size_t> named;
  for (size_t column = 0; column < width_; ++column) {
    const auto has_words = [&](const Line& line) {
      return trim(line.cells[column]).find(' ') != std::string::npos;
    };
    const bool is_label = !heading_.empty() && is_called_label(heading_[column]);
    if (!is_label && (width_ == 1 || 2 * std::ranges::count_if(lines_, has_words) > std::ssize(lines_)))
      wordy.push_back(column);
    if (!heading_.empty() && is_called_text(heading_[column])) named.push_back(column);
  }
  std::set<size_t> found(wordy.begin(), wordy.end());
  found.insert(named.begin(), named.end());
  if (found.size() != 1) {
    reject(file_, "{} of its columns could hold the texts; name one with --text-column{}",
           found.empty() ? "any" : "several", found.empty() ? "" : ". The model is given that one alone");
  }
  column_ = *found.begin();
}

size_t Sentences::find_column(const std::string& name, const char* flag) const {
  for (size_t column = 0; column < width_; ++column) {
    if (name == std::to_string(column + 1) ||
        (!heading_.empty() && lowercase(heading_[column]) == lowercase(name)))
      return column;
  }
  reject(file_, "{} names {}, which is none of its {}", flag, excerpt(name),
         count_of(static_cast<std::int64_t>(width_), "column"));
}

std::string Sentences::title_of(size_t column) const {
  return heading_.empty() || heading_[column].empty() ? std::to_string(column + 1)
                                                      : excerpt(heading_[column]);
}

/// The one that is called so; or the only other one that is no id.
std::optional<size_t> Sentences::label_column(const std::string& wanted) const {
  constexpr size_t kFewestCounted = 16;
  if (lowercase(wanted) == "none") return std::nullopt;
  if (!wanted.empty()) return find_column(wanted, "--label-column");
  std::vector<size_t> named;
  std::vector<size_t> others;
  for (size_t column = 0; column < width_; ++column) {
    std::set<std::string_view> cells;
    for (const Line& line : lines_) cells.insert(trim(line.cells[column]));
    const std::string name = heading_.empty() ? "?" : simplified(heading_[column]);
    const auto is_in_turn = [&](const Line& line) {
      return parse_number(trim(line.cells[column])) ==
             parse_number(trim(lines_[0].cells[column])).value_or(0) +
                 static_cast<double>(&line - lines_.data());
    };
    const bool counts_up = lines_.size() > 2 && std::ranges::all_of(lines_, is_in_turn);
    const bool is_id = name.empty() || name == "id" || name == "idx" || name == "index" || counts_up;
    if (counts_up && heading_.empty() && width_ == 2 && lines_.size() < kFewestCounted)
      reject(file_, "column {0} may have labels or count the lines; give --label-column {0}, or none",
             column + 1);
    if (column == column_ || cells == std::set<std::string_view>{""}) continue;
    if (!heading_.empty() && is_called_label(heading_[column])) named.push_back(column);
    if (!is_id) others.push_back(column);
  }
  const std::vector<size_t>& found = named.empty() ? others : named;
  if (found.size() > 1)
    reject(file_, "{} of its columns could hold the labels; name one with --label-column, or none",
           found.size());
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

Dataset Sentences::list(const DataRequest& request) const {
  Dataset dataset{.array = "text", .bytes = false};
  const std::string identity = identify_input(request.data);
  for (std::int64_t row = 0; row < std::ssize(lines_); ++row)
    dataset.samples.push_back({fmt::format("{}#{}", file_, row), identity, row});
  if (!request.wants_labels) return dataset;
  if (!request.labels.empty()) {
    read_labels(request, dataset);
  } else if (const std::optional<size_t> column =
                 request.wants_tags ? std::nullopt : label_column(request.label_column)) {
    std::vector<std::string> labels;
    labels.reserve(lines_.size());
    for (const Line& line : lines_) labels.emplace_back(trim(line.cells[*column]));
    dataset.label_source = "column " + title_of(*column);
    set_labels(labels, dataset);
  }
  return dataset;
}

size_t Sentences::longest() const {
  size_t most = 0;
  for (const Line& line : lines_) most = std::max(most, characters_of(line.cells[column_]).size());
  return most;
}

std::u32string Sentences::text(std::int64_t row) const {
  const std::string& cell = lines_.at(row).cells[column_];
  std::u32string characters = characters_of(cell);
  if (utf8_of(characters) != cell) reject(place(row), "it is not in UTF-8; save the file in that encoding");
  if (trim(cell).empty()) reject(place(row), "it has no text");
  return characters;
}

std::string Sentences::place(std::int64_t row) const {
  return at_line(file_, lines_.at(row).number);
}

}  // namespace harrow
