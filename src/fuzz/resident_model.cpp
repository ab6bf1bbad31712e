#include "fuzz/resident_model.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/kernel_choice.h"
#include "problem/binding.h"
#include "problem/masking.h"

namespace harrow {
namespace {

/// For a row's message: those notices without their files.
std::string remark_of(const std::vector<Notice>& remarks) {
  std::string all;
  for (const Notice& remark : remarks) all += (all.empty() ? "" : "; ") + (kRemark + remark.text);
  return all;
}

}  // namespace

std::vector<const Query*> ResidentModel::open_queries() const {
  std::vector<const Query*> queries;
  for (const Row* row : rows_) {
    if (row->is_open()) queries.push_back(&row->query());
  }
  return queries;
}

void ResidentModel::add(Row& row) {
  rows_.push_back(&row);
  if (!too_slow_.empty()) return row.close(Row::Reason::kError, too_slow_);
  if (search_ && ensemble_->needs_reload_for(row.query())) unload();
  if (search_) expect(row);
}

/// Where the host's threads run the chunks, a replay takes time from the search. The first step serves in its
/// place, unless something may be found before that, or the engine's outputs are not quite the model's.
SampleCheck ResidentModel::sample_check_for(const Row& row) const {
  if (!row.account.tally.engine.empty() || row.account.whole().is_searched) return SampleCheck::kNone;
  const bool defers = search_->probes_in_first_step() && !search_->runs_on_device() &&
                      !context_.earlier_findings && ensemble_->has_exact_engine();
  return defers ? SampleCheck::kFirstStep : SampleCheck::kReplay;
}

void ResidentModel::expect(Row& row) {
  const Plan& plan = context_.plan;
  std::vector<Finding> parents;  // only this thread may read a store
  if (plan.stop.shrinking) parents = context_.earlier_findings(row.index());
  const auto work = [this, &plan, query = row.search().query, check = sample_check_for(row),
                     parents = std::move(parents)] {
    ensemble_->check_outputs_of(query->spec());
    return plan.stop.shrinking ? admit_descent(query, ensemble_->oracle(), plan, parents, ensemble_->engine())
                               : admit(query, ensemble_->oracle(), plan.region, check);
  };
  arrivals_.emplace_back(row, context_.pool, work);
  arrivals_turn_ = context_.chunks + 1;
}

void ResidentModel::take_arrivals() {
  if (arrivals_.empty()) return;
  for (std::list<Arrival> arrivals = std::exchange(arrivals_, {}); !arrivals.empty(); arrivals.pop_front()) {
    if (arrivals.front().row.is_open()) bind(arrivals.front());
  }
  if (!search_->runs_on_device()) search_->replays().take_all();
}

/// An engine that is right at one size is held to ONNX Runtime at another only before a row survives by it. A
/// finding is replayed anyway.
void ResidentModel::verify_late() {
  const auto resists = [](const Row* row) {
    return row->is_open() && 2 * row->evaluations_since_opened() > FirstPass::kSteps;
  };
  if (!owes_verification_ || std::ranges::none_of(rows_, resists)) return;
  const double error = ensemble_->error_of(ensemble_->engine());
  owes_verification_ = !(error <= Ensemble::largest_error(ensemble_->model()));
  for (Row* row : rows_) {
    if (!owes_verification_ || !row->is_open()) continue;
    row->close(
        Row::Reason::kError,
        fmt::format(
            "{}: at the size of {}, the {} engine is off by {:.2g} from ONNX Runtime; try another --engine",
            ensemble_->model().name(), row->query().path().string(), ensemble_->engine().name(), error));
  }
}

bool ResidentModel::take_due() {
  if (!search_) return false;
  verify_late();
  // On a large model, masking_of() would cost more than the search's own trial, which tells the same.
  const Engine& engine = ensemble_->engine();
  if (masking_.empty() && engine.dimensions().is_large() && search_->trust().misleads())
    note_masking("points tried without them gain what they have missed", ensemble_->model());
  const bool have_come = !arrivals_.empty() && std::ranges::all_of(arrivals_, [&](const Arrival& arrival) {
    return context_.is_due(arrival.admission, arrivals_turn_);
  });
  if (have_come) take_arrivals();
  return search_->replays().take_due() || have_come;
}

bool ResidentModel::is_waiting() const {
  return search_ && !(arrivals_.empty() && search_->replays().empty()) && !search_->has_work();
}

void ResidentModel::wait() {
  arrivals_.empty() ? search_->replays().take_next() : take_arrivals();
}

void ResidentModel::drop_closed_rows() {
  std::erase_if(rows_, [](const Row* row) { return !row->is_open(); });
  arrivals_.remove_if([](const Arrival& arrival) { return !arrival.row.is_open(); });
}

void ResidentModel::load(std::unique_ptr<Ensemble> ensemble) {
  WorkerOutput& output = context_.output;
  const Row& first = **std::ranges::find_if(rows_, &Row::is_open);
  const std::optional<Origin>& origin = first.query().origin();
  owes_verification_ = origin && origin->outputs && !origin->shape.empty() &&
                       group_.verified_engine == ensemble->choice().name &&
                       OrtSamples::one_is_enough(ensemble->model());
  if (!owes_verification_) ensemble->verify();
  group_.verified_engine = ensemble->choice().name;
  const Domain domain(first.search().query, ensemble->model(), context_.plan.region);
  Criterion criterion = ensemble->criterion(context_.plan.strategy.criterion, context_.profiles);
  const int outputs = ensemble->engine().dimensions().outputs;
  if (!was_ever_loaded() && ensemble->model().categories.empty() &&
      !ensemble->engine().dimensions().is_large())
    note_masking(masking_of(ensemble->engine(), *domain.query().hull()), ensemble->model());
  std::ranges::copy(ensemble->notices(), std::back_inserter(output.notices));
  file_bytes_ = 0;
  for (const std::shared_ptr<const Replayer>& member : ensemble->oracle().members()) {
    file_bytes_ += static_cast<double>(member->model().file_bytes());
    for (const Network& network : member->model().networks)
      output.hashes.merge(cache_.hashes_of(network.file.path));
  }
  ensemble->wrap(domain);
  Engine& engine = ensemble->engine();
  inputs_ = engine.dimensions().inputs;
  kernel_ = choose_kernel(*ensemble, domain, criterion, context_);
  Coverage& coverage = coverage_for(criterion, engine.dimensions());
  coverage.adopt(std::move(criterion), outputs);
  const double room = context_.plan.resources.model_bytes - memory_for(file_bytes_);
  search_ = std::make_unique<ModelSearch>(ensemble->oracle(), engine, coverage, context_, std::max(room, 1.0),
                                          kernel_ ? &*kernel_ : nullptr);
  search_->learn(group_.lessons);
  if (first.query().spec().use.shape.empty()) search_->expect_rows(group_.given_rows);
  if (const Pace& pace = search_->pace(); pace.is_cramped && !context_.plan.budget.counts_work) {
    output.notices.push_back(Notice::note(
        ensemble->model().name(),
        fmt::format("--model-memory has room for only {} lanes, so threads may be idle", pace.lanes)));
  }
  ensemble_ = std::move(ensemble);
  for (Row* row : rows_) {
    if (row->is_open()) expect(*row);
  }
  take_arrivals();
}

void ResidentModel::note_masking(std::string masking, const Model& model) {
  masking_ = std::move(masking);
  if (masking_.empty()) return;
  context_.output.notices.push_back(Notice::warning(
      model.name(),
      fmt::format("its gradients look masked: {}; plain gradient attacks will overrate it", masking_)));
  for (Row* row : rows_) row->account.tally.masking = masking_;
}

Coverage& ResidentModel::coverage_for(const Criterion& criterion, const Dimensions& dimensions) {
  const bool first = group_.dimensions.inputs == 0;
  if (first) group_.dimensions = dimensions;
  const bool alike =
      group_.coverage.criterion == criterion && group_.dimensions.outputs == dimensions.outputs;
  return first || alike ? group_.coverage : own_coverage_;
}

void ResidentModel::bind(Arrival& arrival) {
  Row& row = arrival.row;
  try {
    row.bind(arrival.admission.get(), ensemble_->engine().name(), remark_of(ensemble_->remarks()));
  } catch (const InputError& fault) {
    row.close(Row::Reason::kError, message_of(fault, row.query().path()));
  }
  if (!row.is_open()) return;
  row.account.tally.masking = masking_;
  context_.output.hashes.merge(cache_.hashes_of(row.query().path()));
  std::vector<Candidate> candidates;
  for (const Floats& position : row.served() == 0 ? ensemble_->suspect_positions() : std::vector<Floats>())
    candidates.push_back({&row, row.domain()->hull(), position, 0, "sample", {}, /*nonfinite=*/true});
  std::ranges::move(take_precedents(row, ensemble_->model(), context_), std::back_inserter(candidates));
  search_->add(row, std::move(candidates));
}

void ResidentModel::unload() {
  if (search_) search_->settle();
  release();
}

void ResidentModel::release() {
  arrivals_.clear();
  search_.reset();
  kernel_.reset();
  ensemble_.reset();
}

void ResidentModel::fail(const InputError& fault) {
  if (dynamic_cast<const ModelTooSlow*>(&fault) != nullptr) too_slow_ = fault.what();
  for (Row* row : rows_) {
    if (row->is_open()) row->close(Row::Reason::kError, message_of(fault, row->query().path()));
  }
  release();
}

double ResidentModel::memory_for(double file_bytes) {
  constexpr double kCopies = 6;  // the file, the graph, its weights packed both ways, and ONNX Runtime's two
  constexpr double kSession = 1e6;
  return kCopies * file_bytes + kSession;
}

double ResidentModel::memory() const {
  return memory_for(file_bytes_) +
         (search_ ? (lanes() + search_->point_lanes()) * search_->pace().state_bytes : 0);
}

double ResidentModel::scratch_memory() const {
  return search_ ? lanes() * search_->pace().scratch_bytes / search_->pace().rotation : 0;
}

double ResidentModel::device_memory() const {
  if (!search_ || search_->pace().lane_bytes == 0) return 0;
  const Pace& pace = search_->pace();
  constexpr double kTables = 3;  // a box's two bounds, and a seed
  const double spare = kTables * sizeof(float) * inputs_ * static_cast<double>(pace.spare_entries);
  return file_bytes_ + (lanes() + pace.fine_lanes() + search_->point_lanes()) * pace.lane_bytes +
         pace.batches * spare;
}

void ResidentModel::charge(double work) {
  if (work == 0) return;
  double weight = 0;
  for (const Row* row : rows_) weight += row->account.part * row->priority.weight();
  served_ += work / weight;
}

}  // namespace harrow
