#include "property/detector.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/error.h"

namespace harrow {
namespace {

constexpr std::int64_t kBoxNumbers = 4;
/// After a YOLO's box: its confidence, and then for version 10 its class.
constexpr size_t kConfidence = 4;
constexpr size_t kOwnClass = 5;
constexpr std::int64_t kYolo10Numbers = 6;
constexpr const char* kWantedOfDetector =
    "DETR's scores and boxes, or a YOLO's one tensor of boxes in pixels with scores from 0 to 1";

/// The last two axes, of which the first may have one entry.
Shape matrix_of(const Shape& shape) {
  return shape.size() < 2 ? Shape() : Shape(shape.end() - 2, shape.end());
}

ScoreGrid grid_of(const Shape& shape, bool numbers_last) {
  const Shape sides = matrix_of(shape);
  return {static_cast<size_t>(sides.at(numbers_last ? 0 : 1)),
          static_cast<size_t>(sides.at(numbers_last ? 1 : 0)), numbers_last};
}

bool is_unit(double value) {
  return value >= 0 && value <= 1;
}

/// Whether `holds` for the numbers of all proposals from the `first` up to `end`.
bool all_numbers(const std::vector<double>& values, const ScoreGrid& grid, size_t first, size_t end,
                 bool (*holds)(double)) {
  for (size_t index = 0; index < grid.places; ++index) {
    for (size_t number = first; number < end; ++number) {
      if (!holds(values[grid.index(index, number)])) return false;
    }
  }
  return first < end;
}

/// The places of its scores and its boxes. With several that may be the scores, the name decides.
std::vector<size_t> detr_outputs(const OutputExample& example, const std::vector<size_t>& matrices) {
  const auto sides_of = [&](size_t place) { return matrix_of(example.values[place].shape); };
  const auto is_called = [&](size_t place, const char* word) {
    return example.outputs[place].name.find(word) != std::string::npos;
  };
  std::vector<size_t> boxes = matrices;
  std::erase_if(boxes, [&](size_t place) {
    return sides_of(place)[1] != kBoxNumbers || !std::ranges::all_of(example.values[place].values(), is_unit);
  });
  if (boxes.size() != 1) return {};
  std::vector<size_t> scores = matrices;
  std::erase_if(
      scores, [&](size_t place) { return place == boxes[0] || sides_of(place)[0] != sides_of(boxes[0])[0]; });
  if (scores.size() > 1) std::erase_if(scores, [&](size_t place) { return !is_called(place, "logits"); });
  return scores.size() == 1 ? std::vector{scores[0], boxes[0]} : std::vector<size_t>();
}

/// Many of DETR's queries find no object, which is its last class. Its successors have a sigmoid instead.
void check_last_class(const OutputExample& example, const Tensor& scores) {
  const ScoreGrid grid = grid_of(scores.shape, /*numbers_last=*/true);
  const std::vector<double> values = scores.values();
  constexpr size_t kQueriesPerEmpty = 4;  // in a crowded scene
  size_t empty = 0;
  for (size_t query = 0; query < grid.places; ++query)
    empty += grid.best(values, query) + 1 == grid.classes ? 1 : 0;
  if (kQueriesPerEmpty * empty >= grid.places) return;
  reject(
      example.model,
      "few queries have its last class, which for DETR means no object; give --detector detr if it does mean "
      "that, and else export the boxes and scores as a YOLO has them");
}

/// Whether some box is sure of its fifth number and of a class after it, which two classes would not be.
bool has_objectness(const std::vector<double>& values, const ScoreGrid& rows) {
  constexpr double kSure = 0.25;
  for (size_t index = 0; index < rows.places; ++index) {
    for (size_t number = kOwnClass; number < rows.classes; ++number) {
      if (values[rows.index(index, kConfidence)] * values[rows.index(index, number)] > kSure) return true;
    }
  }
  return false;
}

void settle_yolo(const OutputExample& example, const Tensor& output, TaskTerms& terms) {
  const std::vector<double> values = output.values();
  const ScoreGrid rows = grid_of(output.shape, /*numbers_last=*/true);
  const auto has_scores = [&](const ScoreGrid& grid, size_t end) {
    return all_numbers(values, grid, kConfidence, end, is_unit);
  };
  const ScoreGrid columns = grid_of(output.shape, /*numbers_last=*/false);
  const bool is_final = rows.classes == kYolo10Numbers && has_scores(rows, kOwnClass) &&
                        all_numbers(values, rows, kOwnClass, rows.classes,
                                    [](double label) { return label == std::floor(label); });
  const bool in_rows = is_final || has_scores(rows, rows.classes);
  const bool in_columns = has_scores(columns, columns.classes);
  if (!in_rows && !in_columns) example.refuse(kWantedOfDetector);
  terms.classes_last = in_rows && (!in_columns || rows.classes < columns.classes);
  if (terms.detector.empty()) {
    const bool has_only_classes = std::max<size_t>(example.named_classes, 1) + kBoxNumbers == rows.classes;
    terms.detector = !terms.classes_last || has_only_classes ? "yolov8" : is_final ? "yolov10" : "yolov5";
    if (terms.detector == "yolov5" && example.named_classes + kOwnClass != rows.classes &&
        !has_objectness(values, rows)) {
      reject(example.model,
             "the fifth number of each of its boxes may be an objectness or a class's score; give --detector "
             "yolov5 for the one, or yolov8 for the other");
    }
  }
  const size_t numbers = (terms.classes_last ? rows : columns).classes;
  if ((terms.detector == "yolov5" && numbers <= kOwnClass) || (terms.detector == "yolov10" && !is_final))
    reject("--detector", "{} gives {}, which is not what a {} does", example.model, to_string(output.shape),
           terms.detector);
}

double log_odds(double score) {
  constexpr double kLeast = 1e-12;
  return std::log(std::max(score, kLeast) / std::max(1 - score, kLeast));
}

}  // namespace

double Proposal::iou_with(const Proposal& other) const {
  const auto area = [](double width, double height) { return std::max(width, 0.0) * std::max(height, 0.0); };
  const auto area_of = [&](const auto& sides) { return area(sides[2] - sides[0], sides[3] - sides[1]); };
  const double shared = area(std::min(box[2], other.box[2]) - std::max(box[0], other.box[0]),
                             std::min(box[3], other.box[3]) - std::max(box[1], other.box[1]));
  if (shared == 0) return 0;
  return shared / (area_of(box) + area_of(other.box) - shared);
}

std::vector<std::string> Detector::names() {
  return {"detr", "yolov5", "yolov8", "yolov10"};
}

std::vector<size_t> Detector::settle(const OutputExample& example, TaskTerms& terms) {
  // The defaults of Hugging Face's post-processing, and of Ultralytics's for each version.
  constexpr double kDetrCutoff = 0.5;
  constexpr double kYoloCutoff = 0.25;
  constexpr double kYolo5Suppression = 0.45;
  constexpr double kYolo8Suppression = 0.7;
  std::vector<size_t> matrices = example.all_that([](const Shape& shape) { return shape.size() <= 2; });
  std::erase_if(matrices, [&](size_t place) { return example.values[place].shape.size() < 2; });
  std::vector<size_t> places;
  if (terms.detector.empty() || terms.detector == "detr") places = detr_outputs(example, matrices);
  if (!places.empty()) {
    if (terms.detector.empty()) check_last_class(example, example.values[places[0]]);
    terms.detector = "detr";
    terms.classes_last = true;
  } else {
    if (matrices.size() != 1 || terms.detector == "detr") example.refuse(kWantedOfDetector);
    places = matrices;
    settle_yolo(example, example.values[places[0]], terms);
  }
  terms.cutoff = terms.cutoff.value_or(terms.detector == "detr" ? kDetrCutoff : kYoloCutoff);
  if (*terms.cutoff <= 0 || *terms.cutoff >= 1)
    reject("--cutoff", "a detector's confidence lies between 0 and 1");
  if (terms.detector == "yolov5") terms.nms_iou = terms.nms_iou.value_or(kYolo5Suppression);
  if (terms.detector == "yolov8") terms.nms_iou = terms.nms_iou.value_or(kYolo8Suppression);
  return places;
}

Detector::Detector(std::span<const Tensor> outputs, const TaskTerms& terms)
    : cutoff_(terms.cutoff.value()),
      nms_iou_(terms.nms_iou),
      grid_(grid_of(outputs[0].shape, terms.classes_last)) {
  const std::vector<std::string> known = names();
  kind_ = static_cast<Kind>(std::ranges::find(known, terms.detector) - known.begin());

  classes_ = kind_ == Kind::kDetr ? grid_.classes - 1
                                  : grid_.classes - (kind_ == Kind::kYolo8 ? kConfidence : kOwnClass);
  if (kind_ == Kind::kYolo10) classes_ = 0;
}

size_t Detector::place_of(size_t index, size_t label) const {
  if (kind_ == Kind::kYolo10) return grid_.index(index, kConfidence);
  return grid_.index(index, kind_ == Kind::kDetr ? label : grid_.classes - classes_ + label);
}

double Detector::log_total(std::span<const double> outputs, size_t index, size_t other_than) const {
  const double highest = outputs[place_of(index, grid_.best(outputs, index, other_than))];
  double total = 0;
  for (size_t label = 0; label < grid_.classes; ++label)
    total += label == other_than ? 0 : std::exp(outputs[place_of(index, label)] - highest);
  return highest + std::log(total);
}

size_t Detector::best_class(std::span<const double> outputs, size_t index, size_t other_than) const {
  if (kind_ == Kind::kYolo10)
    return static_cast<size_t>(std::max(std::round(outputs[grid_.index(index, kOwnClass)]), 0.0));
  size_t best = other_than == 0 ? 1 : 0;
  for (size_t label = best + 1; label < classes_; ++label) {
    if (label != other_than && outputs[place_of(index, label)] > outputs[place_of(index, best)]) best = label;
  }
  return best;
}

double Detector::score(std::span<const double> outputs, size_t index, size_t label) const {
  const double own = outputs[place_of(index, label)];
  if (kind_ == Kind::kDetr) return std::exp(own - log_total(outputs, index, SIZE_MAX));
  return kind_ == Kind::kYolo5 ? own * outputs[grid_.index(index, kConfidence)] : own;
}

double Detector::lead(double score) const {
  return log_odds(score) - log_odds(cutoff_);
}

void Detector::push(std::span<const double> outputs, size_t index, size_t label, double weight,
                    std::span<float> slopes) const {
  const auto add = [&](size_t place, double slope) { slopes[place] += static_cast<float>(weight * slope); };
  const size_t own = place_of(index, label);
  if (kind_ == Kind::kDetr) {
    const double others = log_total(outputs, index, label);
    for (size_t place = place_of(index, 0); place < place_of(index, grid_.classes); ++place)
      add(place, place == own ? 1 : -std::exp(outputs[place] - others));
    return;
  }
  constexpr double kLeastVariance = 1e-7;
  const double chance = score(outputs, index, label);
  const double slope = 1 / std::max(chance * (1 - chance), kLeastVariance);
  if (kind_ != Kind::kYolo5) return add(own, slope);
  const size_t confidence = grid_.index(index, kConfidence);
  add(own, slope * outputs[confidence]);
  add(confidence, slope * outputs[own]);
}

std::vector<Proposal> Detector::proposals(std::span<const double> outputs) const {
  std::vector<Proposal> all(grid_.places);
  for (size_t index = 0; index < all.size(); ++index) {
    std::array<double, kBoxNumbers> box{};
    for (size_t number = 0; number < box.size(); ++number)
      box[number] = outputs[kind_ == Kind::kDetr ? grid_.places * grid_.classes + index * box.size() + number
                                                 : grid_.index(index, number)];
    if (const auto [x, y, width, height] = box; kind_ != Kind::kYolo10)
      box = {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
    const size_t label = best_class(outputs, index);
    all[index] = {index, label, score(outputs, index, label), box};
  }
  return all;
}

std::vector<Proposal> Detector::objects_among(std::vector<Proposal> proposals) const {
  std::erase_if(proposals, [&](const Proposal& one) { return one.score <= cutoff_; });
  std::ranges::stable_sort(proposals, std::greater(), &Proposal::score);
  if (!nms_iou_) return proposals;
  std::vector<Proposal> objects;
  for (const Proposal& one : proposals) {
    const auto hides_it = [&](const Proposal& kept) {
      return kept.label == one.label && kept.iou_with(one) > *nms_iou_;
    };
    if (std::ranges::none_of(objects, hides_it)) objects.push_back(one);
  }
  return objects;
}

}  // namespace harrow
