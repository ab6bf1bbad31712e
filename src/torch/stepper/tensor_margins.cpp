#include "torch/stepper/tensor_margins.h"

#include <limits>

#include "torch/engine/fusion.h"

namespace harrow {
namespace {

constexpr float kUnreachable = MarginFunction::kUnreachable;

/// `margin` is that of the row's alternative.
HARROW_FUSION(
    kRowWeight,
    (float level, float margin, float best, float is_best, float blend, float below_zero, float longest_lag) {
      const float lead = (margin - best) / blend;
      const float weight = is_best != 0 ? 1 : lead > -longest_lag ? expf(lead) : 0;
      return level <= at_least(margin, below_zero) ? weight : 0;
    });

}  // namespace

void TensorMargins::Widths::hold(const MarginFunction& margin_function) {
  terms = std::max(terms, padded(std::ssize(margin_function.terms)));
  rows = std::max(rows, padded(std::ssize(margin_function.rows)));
  alternatives = std::max(alternatives, padded(std::ssize(margin_function.alternative_ends)));
  std::int64_t factors = 0;
  for (const MarginFunction::Term& term : margin_function.terms) {
    factors = term.factor ? factors + 1 : 1;
    degree = std::max(degree, factors);
    general = general || term.input || term.factor;
  }
}

bool TensorMargins::stage(const Lanes& lanes, Transfers& transfers) {
  tasks_.clear();
  for (const Lane& lane : lanes.all) {
    if (lane.margin_function == kNoEntry || !lanes.margin_functions[lane.margin_function].task) continue;
    tasks_.resize(lanes.count());
    tasks_[&lane - lanes.all.data()] = lanes.margin_functions[lane.margin_function].task;
  }
  const Widths before = widths_;
  for (const int number : lanes.margin_functions.added_since(table_.version()))
    widths_.hold(lanes.margin_functions[number]);
  const bool changed = widths_ != before || variables_.empty();
  if (changed) {
    table_ = {};
    allocate(lanes.count(), transfers.device());
  }
  const std::int64_t width =
      (widths_.degree + 2) * widths_.terms + 2 * (widths_.rows + 1) + widths_.alternatives + 1;
  table_.update(
      lanes.margin_functions, width, transfers,
      [this](const MarginFunction& function, std::span<std::int32_t> row) { encode(function, row); });
  return changed;
}

void TensorMargins::allocate(std::int64_t lanes, at::Device device) {
  const auto floats = [&](std::int64_t width) { return at::zeros({lanes, width}, device); };
  const auto indices = [&](std::int64_t width) {
    return at::zeros({lanes, width}, at::dtype(at::kLong).device(device));
  };
  variables_.clear();
  for (std::int64_t factor = 0; factor < widths_.degree; ++factor)
    variables_.push_back(indices(widths_.terms));
  coefficient_ = floats(widths_.terms);
  row_ = indices(widths_.terms);
  for (at::Tensor* rows : {&offset_, &levels_, &no_levels_}) *rows = floats(widths_.rows + 1);
  real_levels_ = levels_.narrow(1, 0, widths_.rows);
  alternative_ = indices(widths_.rows + 1);
  ceiling_ = floats(widths_.alternatives + 1);
  no_weights_ = floats(widths_.general ? outputs_ + inputs_ + 1 : outputs_);
  one_ = floats(1).fill_(1);
}

/// Spare terms add to the spare row, which belongs to the spare alternative. So not even an infinite output
/// times their zero can disturb a margin.
void TensorMargins::encode(const MarginFunction& margin_function, std::span<std::int32_t> row) const {
  RowWriter writer(row);
  const auto variables = writer.field(widths_.degree * widths_.terms,
                                      static_cast<int>(widths_.general ? outputs_ + inputs_ : 0));
  const auto coefficients = writer.field(widths_.terms, 0.0F);
  const auto rows = writer.field(widths_.terms, static_cast<int>(widths_.rows));
  const auto offsets = writer.field(widths_.rows + 1, -kUnreachable);
  const auto alternatives = writer.field(widths_.rows + 1, static_cast<int>(widths_.alternatives));
  const auto ceilings = writer.field(widths_.alternatives + 1, kUnreachable);
  for (int index = 0, term = 0, alternative = 0; index < std::ssize(margin_function.rows); ++index) {
    if (index == margin_function.alternative_ends[alternative]) ++alternative;
    offsets.set(index, margin_function.rows[index].offset);
    alternatives.set(index, alternative);
    ceilings.set(alternative, -kUnreachable);
    for (int head = term; term < margin_function.rows[index].terms_end; ++term) {
      const MarginFunction::Term& factor = margin_function.terms[term];
      if (!factor.factor) head = term;
      variables.set((term - head) * widths_.terms + head,
                    factor.index + static_cast<int>(factor.input ? outputs_ : 0));
      coefficients.set(head, margin_function.terms[head].coefficient);
      rows.set(head, index);
    }
  }
}

void TensorMargins::assign(const LaneColumns& some, const at::Tensor& places) const {
  std::vector<at::Tensor> buffers = variables_;
  buffers.insert(buffers.end(), {coefficient_, row_, offset_, alternative_, ceiling_});
  unpack(table_.rows(some.margin_function), places, buffers);
}

/// Of the unmet rows, or an alternative's lowest if all of its rows are met. It may use up `levels_`.
at::Tensor TensorMargins::row_weights(const Reading& reading, const at::Tensor& margins,
                                      const at::Tensor& blend) const {
  constexpr float kBelowZero = -std::numeric_limits<float>::min();
  if (!margins.defined()) return levels_.le_(reading.margins.clamp_min(kBelowZero));
  return fused(kRowWeight,
               {levels_, margins.gather(1, alternative_), reading.margins,
                alternative_ == reading.alternatives, blend},
               {kBelowZero, MarginView::kLongestLag});
}

TensorMargins::Reading TensorMargins::read(const at::Tensor& points, const at::Tensor& outputs,
                                           const at::Tensor& blend, bool climbs) const {
  Reading reading = read_rows(points, outputs, blend, climbs);
  if (!has_tasks()) return reading;
  const at::Tensor values = outputs.cpu().contiguous();
  const at::Tensor margins = at::full({values.size(0), 1}, kUnreachable);
  const at::Tensor slopes = at::zeros({values.size(0), climbs ? outputs_ : 0});
  at::parallel_for(0, values.size(0), 1,
                   [&, given = values.const_data_ptr<float>(), read = margins.data_ptr<float>(),
                    pushed = slopes.data_ptr<float>()](std::int64_t first, std::int64_t end) {
                     for (std::int64_t lane = first; lane < end; ++lane) {
                       if (!tasks_[lane]) continue;
                       const std::vector<double> own(given + lane * outputs_, given + (lane + 1) * outputs_);
                       read[lane] = static_cast<float>(tasks_[lane]->read(
                           own, {pushed + lane * slopes.size(1), static_cast<size_t>(slopes.size(1))}));
                     }
                   });
  reading.margins = reading.margins.minimum(margins.to(outputs.device()));
  if (climbs) reading.output_weights = slopes.to(outputs.device());
  return reading;
}

TensorMargins::Reading TensorMargins::read_rows(const at::Tensor& points, const at::Tensor& outputs,
                                                const at::Tensor& blend, bool climbs) const {
  const at::Tensor values = widths_.general ? at::cat({outputs, points, one_}, 1) : outputs;
  std::vector<at::Tensor> factors;
  factors.reserve(variables_.size());
  for (const at::Tensor& variable : variables_) factors.push_back(values.gather(1, variable));
  const auto product_without = [&](std::int64_t left_out) {
    at::Tensor product = coefficient_;
    for (std::int64_t i = 0; i < widths_.degree; ++i) {
      if (i != left_out) product = product * factors[i];
    }
    return product;
  };
  at::Tensor levels = levels_;
  at::scatter_add_out(levels, no_levels_, 1, row_, product_without(-1))
      .add_(offset_);  // the offset comes last

  Reading reading;
  at::Tensor by_alternative;
  if (widths_.alternatives == 1) {
    reading.margins = real_levels_.amin(1, /*keepdim=*/true);
  } else {
    levels.nan_to_num_(kUnreachable, -kUnreachable, kUnreachable);
    by_alternative = ceiling_.scatter_reduce(1, alternative_, levels, "amin");
    std::tie(reading.margins, reading.alternatives) = by_alternative.max(1, /*keepdim=*/true);
  }
  if (!climbs) return reading;

  const at::Tensor terms = row_weights(reading, by_alternative, blend).gather(1, row_);
  at::Tensor weights = no_weights_;
  for (std::int64_t i = 0; i < widths_.degree; ++i)
    weights = weights.scatter_add(1, variables_[i], terms * product_without(i));
  reading.output_weights = widths_.general ? weights.narrow(1, 0, outputs_) : weights;
  if (widths_.general) reading.input_weights = weights.narrow(1, outputs_, inputs_);
  return reading;
}

}  // namespace harrow
