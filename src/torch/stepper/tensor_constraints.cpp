#include "torch/stepper/tensor_constraints.h"

#include <numeric>

namespace harrow {

bool TensorConstraints::update(const Lanes& lanes, std::span<const std::int64_t> fresh,
                               const at::Tensor& index) {
  const std::int64_t before = terms_;
  for (const std::int64_t lane : fresh) {
    std::int64_t terms = 0;
    for (const InputConstraint& constraint : lanes.constraints(lane))
      terms += std::max<std::int64_t>(std::ssize(constraint.sources), 1);
    terms_ = std::max(terms_, terms);
  }
  if (terms_ != before) {
    std::vector<std::int64_t> all(lanes.count);
    std::iota(all.begin(), all.end(), 0);
    buffers_ = pad(lanes, all, index.device());
  } else if (terms_ > 0) {
    const Buffers changed = pad(lanes, fresh, index.device());
    for (const auto buffer :
         {&Buffers::dependent, &Buffers::source, &Buffers::coefficient, &Buffers::lower, &Buffers::upper}) {
      (buffers_.*buffer).index_copy_(0, index, changed.*buffer);
    }
  }
  return terms_ != before;
}

TensorConstraints::Buffers TensorConstraints::pad(const Lanes& lanes, std::span<const std::int64_t> some,
                                                  at::Device device) const {
  const std::int64_t count = std::ssize(some);
  const Buffers host{at::zeros({count, terms_}, at::kLong), at::zeros({count, terms_}, at::kLong),
                     at::zeros({count, terms_}),
                     at::full({count, lanes.inputs}, MarginFunction::kUnreachable),
                     at::full({count, lanes.inputs}, -MarginFunction::kUnreachable)};
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t at = i * terms_;
    for (const InputConstraint& constraint : lanes.constraints(some[i])) {
      host.lower.data_ptr<float>()[i * lanes.inputs + constraint.input] = constraint.lower;
      host.upper.data_ptr<float>()[i * lanes.inputs + constraint.input] = constraint.upper;
      for (const Term& source : constraint.sources) {
        host.dependent.data_ptr<std::int64_t>()[at] = constraint.input;
        host.source.data_ptr<std::int64_t>()[at] = source.index;
        host.coefficient.data_ptr<float>()[at++] = static_cast<float>(source.coefficient);
      }
    }
  }
  return {host.dependent.to(device), host.source.to(device), host.coefficient.to(device),
          host.lower.to(device), host.upper.to(device)};
}

at::Tensor TensorConstraints::apply(const at::Tensor& points) const {
  const Buffers& b = buffers_;
  return terms_ == 0 ? points
                     : points.scatter_add(1, b.dependent, points.gather(1, b.source) * b.coefficient)
                           .clamp_(b.lower, b.upper);
}

at::Tensor TensorConstraints::pass_back(const at::Tensor& gradient) const {
  const Buffers& b = buffers_;
  return terms_ == 0 ? gradient
                     : gradient.scatter_add(1, b.source, gradient.gather(1, b.dependent) * b.coefficient);
}

}  // namespace harrow
