#include "fuzz/resident_model.h"

#include <fmt/format.h>

#include <algorithm>

#include "problem/binding.h"
#include "problem/masking.h"
#include "problem/strategy_defaults.h"

namespace harrow {

std::vector<const SpecPlan*> ResidentModel::open_plans() const {
  std::vector<const SpecPlan*> plans;
  for (const Row* row : rows_) {
    if (row->is_open()) plans.push_back(&row->plan());
  }
  return plans;
}

void ResidentModel::add(Row& row) {
  rows_.push_back(&row);
  if (search_ && ensemble_->needs_reload_for(row.plan())) unload();
  if (search_) bind(row);
}

void ResidentModel::drop_closed_rows() {
  std::erase_if(rows_, [](const Row* row) { return !row->is_open(); });
}

void ResidentModel::load(std::unique_ptr<Ensemble> ensemble) {
  WorkerOutput& output = context_.output;
  ensemble->verify();
  const Domain domain = (*std::ranges::find_if(rows_, &Row::is_open))->domain_on(ensemble->model());
  Criterion criterion = ensemble->criterion(chosen_criterion(context_.options), context_.profiles);
  const int outputs = ensemble->engine().dimensions().outputs;
  if (!was_ever_loaded()) masking_ = masking_of(ensemble->engine(), *domain.plan().hull());
  if (!masking_.empty()) {
    output.notices.push_back(
        fmt::format("{}: warning: its gradients look masked: {}; plain gradient attacks will overrate it",
                    ensemble->model().name(), masking_));
  }
  std::ranges::copy(ensemble->notices(), std::back_inserter(output.notices));
  file_bytes_ = 0;
  for (const Oracle::Member& member : ensemble->oracle().members()) {
    file_bytes_ += static_cast<double>(member.model->file_bytes());
    for (const Network& network : member.model->networks)
      output.hashes.merge(cache_.hashes_of(network.file.path));
  }
  ensemble->wrap(domain);
  Engine& engine = ensemble->engine();
  inputs_ = engine.dimensions().inputs;
  Coverage& coverage = coverage_for(criterion, engine.dimensions());
  coverage.adopt(std::move(criterion), outputs);
  search_ = std::make_unique<ModelSearch>(ensemble->oracle(), engine, coverage, context_);
  ensemble_ = std::move(ensemble);
  for (Row* row : rows_) {
    if (row->is_open()) bind(*row);
  }
}

Coverage& ResidentModel::coverage_for(const Criterion& criterion, const Dimensions& dimensions) {
  const bool first = group_.dimensions.inputs == 0;
  if (first) group_.dimensions = dimensions;
  const bool alike =
      group_.coverage.criterion == criterion && group_.dimensions.outputs == dimensions.outputs;
  return first || alike ? group_.coverage : own_coverage_;
}

void ResidentModel::bind(Row& row) {
  try {
    ensemble_->check_outputs_of(row.plan().spec());
    row.bind(ensemble_->oracle(), ensemble_->engine().name(), masking_);
  } catch (const InputError& fault) {
    row.close(Row::Reason::kError, message_of(fault, row.plan().path()));
  }
  if (!row.is_open()) return;
  context_.output.hashes.merge(cache_.hashes_of(row.plan().path()));
  search_->add(row);
}

void ResidentModel::unload() {
  if (search_) search_->settle();
  search_.reset();
  ensemble_.reset();
}

double ResidentModel::memory() const {
  constexpr double kCopies = 5;  // the file, the graph, its weights packed both ways, and ONNX Runtime's
  constexpr double kLanesAndSession = 1e6;
  constexpr double kBytesPerInput = 5e3;  // ten buffers for about a hundred lanes
  return kCopies * file_bytes_ + kLanesAndSession + kBytesPerInput * inputs_;
}

double ResidentModel::device_memory() const {
  if (!search_ || search_->pace().lane_bytes == 0) return 0;
  const Pace& pace = search_->pace();
  constexpr double kTables = 3;  // a box's two bounds, and a seed
  const double spare = kTables * sizeof(float) * inputs_ * static_cast<double>(pace.spare_entries);
  return file_bytes_ + pace.batches * (pace.lanes * pace.lane_bytes + spare);
}

void ResidentModel::charge(double work) {
  if (work == 0) return;
  double weight = 0;
  for (const Row* row : rows_) weight += row->priority().weight();
  served_ += work / weight;
}

}  // namespace harrow
