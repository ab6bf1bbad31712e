#include "torch/stepper/tensor_constraints.h"

namespace harrow {

bool TensorConstraints::stage(const Lanes& lanes, Transfers& transfers) {
  const std::int64_t before = terms_;
  for (const int number : lanes.boxes.added_since(std::exchange(version_, lanes.boxes.version()))) {
    std::int64_t terms = 0;
    for (const InputConstraint& constraint : lanes.boxes[number].constraints.all)
      terms += std::max<std::int64_t>(std::ssize(constraint.sources), 1);
    if (terms > terms_) terms_ = padded(terms);
  }
  if (terms_ == 0) return false;
  table_.update(lanes.boxes, 3 * terms_ + 2 * std::int64_t{lanes.inputs}, transfers,
                [this](const Box& box, std::span<std::int32_t> row) { encode(box, row); });
  if (terms_ == before) return false;
  const at::TensorOptions floats(transfers.device());
  for (at::Tensor* indices : {&dependent_, &source_})
    *indices = at::empty({lanes.count(), terms_}, floats.dtype(at::kLong));
  coefficient_ = at::empty({lanes.count(), terms_}, floats);
  for (at::Tensor* bounds : {&lower_, &upper_}) *bounds = at::empty({lanes.count(), lanes.inputs}, floats);
  return true;
}

void TensorConstraints::encode(const Box& box, std::span<std::int32_t> row) const {
  RowWriter writer(row);
  const auto dependents = writer.field(terms_, 0);
  const auto sources = writer.field(terms_, 0);
  const auto coefficients = writer.field(terms_, 0.0F);
  const auto lower = writer.field(std::ssize(box.lower), MarginFunction::kUnreachable);
  const auto upper = writer.field(std::ssize(box.upper), -MarginFunction::kUnreachable);
  size_t term = 0;
  for (const InputConstraint& constraint : box.constraints.all) {
    lower.set(constraint.input, constraint.lower);
    upper.set(constraint.input, constraint.upper);
    for (const Term& source : constraint.sources) {
      dependents.set(term, static_cast<int>(constraint.input));
      sources.set(term, static_cast<int>(source.index));
      coefficients.set(term++, static_cast<float>(source.coefficient));
    }
  }
}

void TensorConstraints::assign(const LaneColumns& some, const at::Tensor& places) const {
  if (terms_ > 0) unpack(table_.rows(some.box), places, {dependent_, source_, coefficient_, lower_, upper_});
}

at::Tensor TensorConstraints::apply(const at::Tensor& points) const {
  if (terms_ == 0) return points;
  return points.scatter_add(1, dependent_, points.gather(1, source_).mul_(coefficient_))
      .clamp_(lower_, upper_);
}

at::Tensor TensorConstraints::pass_back(const at::Tensor& gradient) const {
  if (terms_ == 0) return gradient;
  return gradient.scatter_add(1, source_, gradient.gather(1, dependent_).mul_(coefficient_));
}

}  // namespace harrow
