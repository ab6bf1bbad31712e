#include "torch/stepper/tensor_coverage.h"

#include <algorithm>
#include <cmath>

#include "torch/stepper/device_table.h"

namespace harrow {
namespace {

using Kind = Criterion::Kind;

constexpr std::int64_t kLeastSignatureRows = 256;

}  // namespace

TensorCoverage::TensorCoverage(const Coverage& coverage, int lanes, Transfers& transfers)
    : coverage_(coverage), criterion_(coverage.criterion), lanes_(lanes) {
  const at::TensorOptions floats(transfers.device());
  covered_ = at::zeros({criterion_.cells}, floats.dtype(at::kBool));
  firsts_ = at::zeros({criterion_.cells}, floats.dtype(at::kInt));
  distances_ = at::zeros({criterion_.kind == Kind::kCritical ? lanes : 0}, floats);
  novel_ = at::zeros({criterion_.kind == Kind::kTensorFuzz ? lanes : 0}, floats.dtype(at::kInt));
  signatures_ = at::zeros({lanes, static_cast<std::int64_t>(coverage.signatures.width())}, floats);
  transfers.stage(std::span(criterion_.low),
                  [this](const at::Tensor& words) { low_ = words.view(at::kFloat).clone(); });
  transfers.stage(std::span(criterion_.high),
                  [this](const at::Tensor& words) { high_ = words.view(at::kFloat).clone(); });
  transfers.stage(std::span(criterion_.critical_cells), [this](const at::Tensor& words) {
    critical_cells_ = words.view({-1, criterion_.neurons}).to(at::kLong);
  });
}

bool TensorCoverage::stage(Transfers& transfers) {
  if (!shared_.defined() && std::exchange(known_, coverage_.map.covered()) != coverage_.map.covered()) {
    transfers.stage(coverage_.map.cells(), [this](const at::Tensor& words) {
      covered_.logical_or_(words.flatten().view(at::kByte).narrow(0, 0, criterion_.cells));
    });
  }

  const Signatures& signatures = coverage_.signatures;
  if (signatures.width() == 0 || std::exchange(added_, signatures.added()) == signatures.added())
    return false;
  const auto count = static_cast<std::int64_t>(signatures.kept().size() / signatures.width());
  const std::int64_t rows = padded(std::max(count, kLeastSignatureRows));
  const bool grows = !kept_.defined() || kept_.size(0) < rows;
  if (grows) {
    kept_ = at::zeros({rows, signatures_.size(1)}, signatures_.options());
    lengths_ = at::full({rows}, INFINITY, signatures_.options());
  }
  transfers.stage(signatures.kept(), [this, count](const at::Tensor& words) {
    const at::Tensor used = kept_.narrow(0, 0, count).copy_(words.view(at::kFloat).view({count, -1}));
    lengths_.narrow(0, 0, count).copy_(used.square().sum(1));
  });
  return grows;
}

void TensorCoverage::share() {
  const auto& [cells, gpu] = coverage_.shared;
  if (cells.empty() || std::ssize(cells) != criterion_.cells || gpu != covered_.device().index()) return;
  if (!shared_.defined()) shared_ = at::from_blob(cells.data(), covered_.sizes(), covered_.options());
  // A reduction that runs meanwhile may undo a write. The next chunk makes up for that.
  shared_.logical_or_(covered_.logical_or_(shared_));
}

void TensorCoverage::observe(const TorchGraph::Trace& trace, const at::Tensor& sets) {
  if (criterion_.kind == Kind::kTensorFuzz) {
    compare_signatures(trace.outputs());
    novel_.masked_fill_(sets.squeeze(1) == kUnobserved, 0);
  }
  if (!reading()) return;
  firsts_.copy_(first_lanes(trace.neurons().narrow(1, 0, criterion_.neurons), sets));
  covered_.logical_or_(firsts_.masked_fill_(covered_, lanes_) < lanes_);
}

void TensorCoverage::observe_nothing() {
  firsts_.fill_(lanes_);
  novel_.zero_();
}

/// For each cell, the first lane that reaches it, or the number of lanes.
at::Tensor TensorCoverage::first_lanes(const at::Tensor& values, const at::Tensor& sets) const {
  const at::Tensor counts = sets != kUnobserved;
  const auto by_column = [&](const at::Tensor& reached) {
    const auto [any, first] = (reached & counts).max(0);
    return at::where(any, first, lanes_);
  };
  const auto by_cell = [&](const at::Tensor& reached, const at::Tensor& cells) {
    const at::Tensor lanes =
        at::where(reached & counts, at::arange(lanes_, firsts_.options()).unsqueeze(1), lanes_);
    return firsts_.new_full(firsts_.sizes(), lanes_)
        .scatter_reduce_(0, cells.flatten(), lanes.flatten(), "amin");
  };
  const auto numbers = [&] { return at::arange(criterion_.neurons, values.options().dtype(at::kLong)); };
  switch (criterion_.kind) {
    case Kind::kSnac: return by_column(values > high_);
    case Kind::kNbc: return by_column(at::stack({values<low_, values> high_}, 2).flatten(1));
    case Kind::kTknc: return by_column(top_of_layers(values));
    case Kind::kKmnc: {
      const at::Tensor sections = ((values - low_) / (high_ - low_) * criterion_.k).nan_to_num_();
      return by_cell((values >= low_) & (values <= high_) & (low_ < high_),
                     numbers() * criterion_.k + sections.clamp_(0, criterion_.k - 1).to(at::kLong));
    }
    case Kind::kCritical: {
      const at::Tensor cells = critical_cells_.index_select(0, sets.squeeze(1).clamp_min(0));
      const at::Tensor active = values > criterion_.threshold;
      const at::Tensor critical = cells != Criterion::kNoCell;
      distances_.copy_((active != critical).to(at::kFloat).mean(1));
      if (criterion_.cells == 0) return firsts_;
      // The other neurons are spread over all cells, or their atomic operations would queue at one.
      return by_cell(active & critical, at::where(critical, cells, numbers() % criterion_.cells));
    }
    default: return by_column(values > criterion_.threshold);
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

CoverageObservation TensorCoverage::take_results(Transfers& transfers) {
  CoverageObservation observation{.novel = std::vector<std::uint8_t>(lanes_, 0)};
  const std::vector<int> firsts = transfers.take<int>(firsts_.numel());
  for (int cell = 0; cell < criterion_.cells; ++cell) {
    if (firsts[cell] == lanes_) continue;
    observation.cells.push_back(cell);
    observation.lanes.push_back(firsts[cell]);
    observation.novel[firsts[cell]] = 1;
  }
  known_ += observation.cells.size();
  observation.distances = transfers.take<float>(distances_.numel());
  std::ranges::copy(transfers.take<int>(novel_.numel()), observation.novel.begin());
  observation.signatures = transfers.take<float>(signatures_.numel());
  return observation;
}

}  // namespace harrow
