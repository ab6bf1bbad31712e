#include "torch/stepper/tensor_coverage.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace harrow {
namespace {

using Kind = Criterion::Kind;

constexpr size_t kLeastSignatureRows = 256;

template <typename T>
at::Tensor uploaded(const std::vector<T>& values, at::Device device) {
  return values.empty() ? at::Tensor() : view_of(std::span(values), {std::ssize(values)}).to(device);
}

template <typename T>
std::vector<T> downloaded(const at::Tensor& tensor) {
  std::vector<T> values(tensor.numel());
  if (!values.empty()) view_of(std::span(values), tensor.sizes()).copy_(tensor);
  return values;
}

}  // namespace

TensorCoverage::TensorCoverage(const Coverage& coverage, int lanes, at::Device device)
    : coverage_(coverage),
      criterion_(coverage.criterion),
      low_(uploaded(criterion_.low, device)),
      high_(uploaded(criterion_.high, device)),
      critical_cells_(uploaded(criterion_.critical_cells, device)) {
  const at::TensorOptions on_device(device);
  uncovered_ = at::zeros({criterion_.cells + 1}, on_device.dtype(at::kBool));
  numbers_ = at::full({criterion_.neurons}, 1, on_device.dtype(at::kLong)).cumsum(0) - 1;
  sets_ = at::zeros({lanes}, on_device.dtype(at::kInt));
  novel_ = at::zeros({lanes}, on_device.dtype(at::kBool));
  distances_ = at::zeros({criterion_.kind == Kind::kCritical ? lanes : 0}, on_device);
  new_cells_ = at::zeros({lanes, criterion_.reading() ? criterion_.neurons : 0}, on_device.dtype(at::kLong));
  signatures_ = at::zeros({lanes, static_cast<std::int64_t>(coverage.signatures.width())}, on_device);
}

bool TensorCoverage::update(std::span<const int> sets) {
  if (criterion_.kind == Kind::kCritical) sets_.copy_(view_of(sets, sets_.sizes()));
  if (criterion_.cells > 0 && std::exchange(covered_, coverage_.map.covered()) != coverage_.map.covered())
    uncovered_.narrow(0, 0, criterion_.cells).copy_(view_of(coverage_.map.cells(), {criterion_.cells}) == 0);

  const Signatures& signatures = coverage_.signatures;
  if (signatures.width() == 0 || std::exchange(added_, signatures.added()) == signatures.added())
    return false;
  const size_t count = signatures.kept().size() / signatures.width();
  const auto rows = static_cast<std::int64_t>(std::bit_ceil(std::max(count, kLeastSignatureRows)));
  const bool grows = !kept_.defined() || kept_.size(0) < rows;
  if (grows) {
    kept_ = at::zeros({rows, signatures_.size(1)}, signatures_.options());
    lengths_ = at::full({rows}, INFINITY, signatures_.options());
  }
  if (count > 0) {
    const at::Tensor used = kept_.narrow(0, 0, static_cast<std::int64_t>(count));
    used.copy_(view_of(signatures.kept(), used.sizes()));
    lengths_.narrow(0, 0, used.size(0)).copy_(used.square().sum(1));
  }
  return grows;
}

void TensorCoverage::observe(TensorNetwork& network, const at::Tensor& outputs) {
  if (criterion_.kind == Kind::kTensorFuzz) compare_signatures(outputs);
  if (new_cells_.numel() == 0) return;
  const at::Tensor cells =
      cells_of(network.neurons(criterion_.reading().value()).narrow(1, 0, criterion_.neurons));
  const at::Tensor is_new = uncovered_.index_select(0, cells.flatten()).view_as(cells);
  novel_.copy_(is_new.any(1));
  new_cells_.copy_(cells.masked_fill(is_new.logical_not(), criterion_.cells));
}

at::Tensor TensorCoverage::cells_of(const at::Tensor& values) {
  const auto where = [&](const at::Tensor& reached, const at::Tensor& cells) {
    return cells.expand_as(reached).masked_fill(reached.logical_not(), criterion_.cells);
  };
  switch (criterion_.kind) {
    case Kind::kSnac: return where(values > high_, numbers_);
    case Kind::kNbc: return where((values < low_) | (values > high_), 2 * numbers_ + (values > high_));
    case Kind::kTknc: return where(top_of_layers(values), numbers_);
    case Kind::kKmnc: {
      const at::Tensor sections = ((values - low_) / (high_ - low_) * criterion_.k).nan_to_num_();
      return where((values >= low_) & (values <= high_) & (low_ < high_),
                   numbers_ * criterion_.k + sections.clamp_(0, criterion_.k - 1).to(at::kLong));
    }
    case Kind::kCritical: {
      const at::Tensor cells =
          critical_cells_.view({-1, criterion_.neurons}).index_select(0, sets_).to(at::kLong);
      const at::Tensor active = values > criterion_.threshold;
      const at::Tensor critical = cells != Criterion::kNoCell;
      distances_.copy_((active != critical).to(at::kFloat).mean(1));
      return where(active & critical, cells);
    }
    default: return where(values > criterion_.threshold, numbers_);
  }
}

at::Tensor TensorCoverage::top_of_layers(const at::Tensor& values) const {
  std::vector<at::Tensor> layers;
  for (const Criterion::Part& layer : criterion_.parts) {
    const at::Tensor part = values.narrow(1, layer.first, layer.cells);
    const at::Tensor order =
        part.masked_fill(part.isnan(), -INFINITY).argsort(/*stable=*/true, 1, /*descending=*/true);
    layers.push_back(at::zeros_like(part, at::kBool)
                         .scatter_(1, order.narrow(1, 0, std::min(criterion_.k, layer.cells)), 1));
  }
  return at::cat(layers, 1);
}

void TensorCoverage::compare_signatures(const at::Tensor& outputs) {
  signatures_.copy_(outputs.narrow(1, 0, signatures_.size(1)));
  const at::Tensor nearest =
      lengths_.addmm(signatures_, kept_.t(), 1, -2).amin(1) + signatures_.square().sum(1);
  novel_.copy_((nearest > criterion_.threshold) & signatures_.isfinite().all(1));
}

CoverageObservation TensorCoverage::download() const {
  CoverageObservation observation{.novel = downloaded<std::uint8_t>(novel_),
                                  .distances = downloaded<float>(distances_),
                                  .signatures = downloaded<float>(signatures_)};
  if (new_cells_.numel() > 0 && std::ranges::count(observation.novel, 1) > 0)
    observation.cells = downloaded<int>(new_cells_.masked_select(new_cells_ != criterion_.cells));
  return observation;
}

}  // namespace harrow
