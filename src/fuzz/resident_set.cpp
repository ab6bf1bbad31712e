#include "fuzz/resident_set.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <map>
#include <set>

#include "problem/binding.h"
#include "support/input_file.h"

namespace harrow {
namespace {

constexpr double kMebibyte = ResourceRule::kMebibyte;
/// A row from data is cheap to open again, so the `adaptive` strategy keeps only so much of them open.
constexpr double kDataWindow = 128 * kMebibyte;
/// Of that, or of `--spec-memory`: for what suspended rows keep, and for the rows that stay open.
constexpr double kSavedShare = 0.25;
constexpr double kPinnedShare = 0.5;
/// Corpora grow. Past this share of `--spec-memory`, rows are suspended even if none waits.
constexpr double kOverLimit = 1.1;

double sample_bytes_of(std::span<const Instance> instances) {
  constexpr double kBytesPerInput = 40;
  constexpr double kBytesPerClass = 700;
  if (instances.empty() || instances[0].recipe.empty()) return 0;
  const Recipe recipe = recipe_of(instances[0]);
  const bool is_formula = recipe.outputs.empty() || recipe.terms.task == "tags";
  return kBytesPerInput * static_cast<double>(element_count(recipe.shape)) +
         (is_formula ? kBytesPerClass : sizeof(double)) * static_cast<double>(recipe.classes);
}

/// The evaluations that pay for opening `row`. While others have never been searched, a first pass does.
std::int64_t turn_of(const Row& row, bool others_are_new) {
  constexpr std::int64_t kSampleTurn = 64;
  constexpr std::int64_t kFileTurn = 256;
  constexpr std::int64_t kManyBoxesTurn = 4096;
  if (others_are_new && row.unvisited_boxes() == 0) return FirstPass::kSteps;
  if (!row.query().disjuncts().share_one_box()) return kManyBoxesTurn;
  return row.query().origin() ? kSampleTurn : kFileTurn;
}

/// Whether it has a point that may be a finding.
bool awaits_a_verdict(const Row& row, ModelSearch& search) {
  return row.search().has_urgent_mail() || !row.search().doubts.empty() || search.replays().has(row);
}

}  // namespace

ResidentSet::ResidentSet(std::span<const Instance> instances, std::span<Row> rows, const Hardware& hardware,
                         const RandomStream& stream, SearchContext& context, InputCache& files)
    : instances_(instances),
      context_(context),
      sample_bytes_(sample_bytes_of(instances)),
      limit_(context.plan.resources.spec_bytes),
      window_(sample_bytes_ > 0 && context.plan.strategy.kind == StrategyRule::Kind::kAdaptive
                  ? std::min(limit_, kDataWindow)
                  : limit_),
      saved_(rows, stream, kSavedShare * window_),
      pinned_(rows.size()),
      loader_(instances, hardware, context, files),
      waiting_(instances) {
  std::map<std::string, int> numbers;
  std::vector<int> first_rows;
  for (const Instance& instance : instances) {
    const auto [number, is_new] = numbers.try_emplace(instance.onnx_path, numbers.size());
    if (is_new) first_rows.push_back(static_cast<int>(group_of_row_.size()));
    group_of_row_.push_back(number->second);
  }
  groups_ = std::vector<RowGroup>(first_rows.size());
  context.models = static_cast<int>(groups_.size());
  for (const int row : first_rows) {
    RowGroup& group = groups_[group_of_row_[row]];
    group.path = instances[row].onnx_path;
    group.first_row = row;
    group.files = instances[row].models();
    for (const ModelFile& file : group.files)
      group.file_bytes += static_cast<double>(files.model_bytes(file.path));
  }
}

void ResidentSet::expect(std::vector<Row*> rows) {
  std::ranges::stable_sort(rows, {}, [&](const Row* row) {
    const int group = group_of_row_[row->index()];
    return std::pair(groups_[group].file_bytes, group);
  });
  waiting_.drop_those_that_have_left();
  for (Row* row : rows) {
    waiting_.push(*row);
    groups_[group_of_row_[row->index()]].given_rows += row->account.part;
    context_.rows += row->account.part;
  }
  for (ResidentModel* model : std::vector(active_)) {
    if (model->search() != nullptr) model->search()->drop_closed_rows();
    forget_closed(*model);
  }
}

std::vector<int> ResidentSet::busy_rows() const {
  std::vector<int> busy;
  for (const Row* row : loader_.wave()) busy.push_back(row->index());
  for (const ResidentModel* model : active_) {
    if (model->search() == nullptr) continue;
    const std::vector<const Row*> in_lanes = model->search()->rows_in_lanes();
    for (const Row* row : model->rows()) {
      if (row->is_open() &&
          (std::ranges::binary_search(in_lanes, row) || awaits_a_verdict(*row, *model->search())))
        busy.push_back(row->index());
    }
  }
  std::ranges::sort(busy);
  return busy;
}

double ResidentSet::row_memory() const {
  double memory = saved_.memory();
  for (const ResidentModel* model : active_) {
    for (const Row* row : model->rows()) memory += row->is_open() ? row->search().memory() : 0;
  }
  return memory;
}

double ResidentSet::room_for_rows() const {
  constexpr double kRowsPerLane = 1.25;
  double lacking = 0;
  for (const ResidentModel* model : active_)
    lacking += kRowsPerLane * model->lanes() -
               static_cast<double>(std::ranges::count_if(model->rows(), &Row::wants_lanes));
  const double memory = row_memory();
  return std::min(limit_ - memory, std::max(window_ - memory, lacking * sample_bytes_));
}

/// Enough rows to keep the threads busy for a moment, as far as there is room for them and their models.
std::vector<Row*> ResidentSet::take_wave(double room) {
  constexpr size_t kModelsPerThread = 2;
  constexpr double kFileBytesPerThread = 4 * kMebibyte;
  constexpr double kLeastFileBytes = 16 << 10;
  constexpr double kSampleBytesPerThread = 128 * kMebibyte;
  constexpr double kDescentsPerThread = 2;  // admitting one may take a whole bisection
  constexpr double kModelShare = 0.25;
  const int threads = context_.planned_threads();
  double reading = threads;
  double model_room = kModelShare * context_.plan.resources.model_bytes;
  std::set<int> models;
  return waiting_.take([&](const Row& row) {
    if (row.is_done()) return true;
    if (const int group = group_of_row_[row.index()];
        models.insert(group).second && groups_[group].bindings.empty())
      model_room -= ResidentModel::memory_for(groups_[group].file_bytes);
    const bool has_time = reading > 0;
    const double bytes =
        sample_bytes_ > 0
            ? sample_bytes_
            : std::max(static_cast<double>(estimate_input_size(instances_[row.index()].vnnlib_path)),
                       kLeastFileBytes);
    const double least = context_.plan.stop.shrinking ? 1 / kDescentsPerThread : 0;
    reading -=
        std::clamp(bytes / (sample_bytes_ > 0 ? kSampleBytesPerThread : kFileBytesPerThread), least, 1.0);
    room -= bytes;
    return has_time && room >= 0 && models.size() <= kModelsPerThread * threads &&
           (model_room >= 0 || models.size() == 1);
  });
}

bool ResidentSet::open_wave(bool may_overlap) {
  if (!is_reading() && !begin_wave()) return false;
  if (!may_overlap || std::ranges::none_of(active_, &ResidentModel::keeps_device_busy) ||
      loader_.wave_is_due())
    end_wave(may_overlap);
  return true;
}

bool ResidentSet::begin_wave() {
  const double room = waiting_.empty() ? 0 : room_for_rows();
  context_.open_share = 1;
  if (room <= 0 && !waiting_.empty()) {
    double open = 0;
    for (const ResidentModel* model : active_) open += static_cast<double>(model->rows().size());
    context_.open_share = open / (open + static_cast<double>(waiting_.size()));
  }
  if (room > 0 || (active_.empty() && !waiting_.empty())) loader_.begin_wave(take_wave(room));
  return is_reading();
}

void ResidentSet::end_wave(bool may_overlap) {
  const std::vector<Row*> wave(loader_.wave().begin(), loader_.wave().end());
  std::set<int> touched;
  for (const Row* row : wave) touched.insert(group_of_row_[row->index()]);
  for (ResidentModel* model : active_) model->take_arrivals();  // those of the wave before
  loader_.end_wave(waiting_);
  std::vector<ResidentModel*> unloaded;
  for (Row* row : wave) {
    if (row->is_open()) place(*row, unloaded);
  }
  std::erase_if(unloaded, [](const ResidentModel* model) { return model->open_queries().empty(); });
  models_.load(unloaded, nullptr);
  for (const int group : touched) {
    for (auto& [binding, model] : groups_[group].bindings) {
      if (!may_overlap || !model.keeps_device_busy()) model.take_arrivals();
    }
  }
  for (Row* row : wave) saved_.take_up(*row);
  for (const int group : touched) {
    for (auto& [binding, model] : groups_[group].bindings) forget_closed(model);
  }
}

/// Puts a row that has just been opened with its model. A model is loaded at once only the first time, for
/// its facts and its faults, and at only one of the samples' sizes.
void ResidentSet::place(Row& row, std::vector<ResidentModel*>& unloaded) {
  RowGroup& group = groups_[group_of_row_[row.index()]];
  const bool whole_levels = context_.plan.region.on_grid && runs_past_one(row.query());
  const std::string binding = binding_of(row.query().spec()) + (whole_levels ? "#" : "");
  ResidentModel& model = group.bindings.try_emplace(binding, group, loader_.cache(), context_).first->second;
  if (model.rows().empty()) {  // a model that arrives late is owed nothing for the time before
    model.set_served(active_.empty() ? 0 : std::ranges::min(active_, {}, &ResidentModel::served)->served());
    active_.push_back(&model);
    const bool is_other_size = !row.query().spec().use.shape.empty() && group.bindings.size() > 1;
    if (!model.was_ever_loaded() && !is_other_size) unloaded.push_back(&model);
  }
  model.add(row);
}

ResidentModel& ResidentSet::next_to_serve() const {
  constexpr double kWorkPerLoad = 10;
  const bool are_loaded_first =
      std::ranges::all_of(active_, &ResidentModel::was_ever_loaded) ||
      std::ranges::any_of(active_, [](const ResidentModel* model) {
        return model->search() != nullptr && std::ranges::any_of(model->rows(), [](const Row* row) {
                 return row->is_open() && row->account.owes_first_pass();
               });
      });
  // A size that has yet to be loaded comes as soon as the others have had their first pass.
  return **std::ranges::min_element(active_, {}, [&](const ResidentModel* model) {
    const bool is_loaded = model->search() != nullptr;
    const double delay = kWorkPerLoad * model->loading_work() / static_cast<double>(model->rows().size());
    // Unloading a model would cut its descents' episodes short, perhaps all of them.
    return std::tuple(context_.plan.stop.shrinking && !is_loaded, model->is_waiting(),
                      are_loaded_first != model->was_ever_loaded(),
                      model->served() + (is_loaded ? 0 : delay));
  });
}

void ResidentSet::charge(ResidentModel& model, double work) {
  constexpr double kWorkPerRow = 1e6;  // about a hundred times what ranking costs
  model.charge(work);
  work_until_ranking_ -= work;
  if (work_until_ranking_ > 0) return;
  std::vector<Priority*> priorities;
  for (const ResidentModel* one : active_) {
    for (Row* row : one->rows()) priorities.push_back(&row->priority);
  }
  waiting_.list(priorities);
  work_until_ranking_ = kWorkPerRow * static_cast<double>(priorities.size());
  may_be_over_limit_ = true;
  if (!context_.plan.strategy.techniques.priorities) return;
  Priority::reweigh(priorities, context_.elsewhere);
  waiting_.reorder();
  pin_leaders();
}

/// The rows that get most work keep their whole corpus. While some have never been searched, none does.
void ResidentSet::pin_leaders() {
  pinned_.assign(pinned_.size(), false);
  if (waiting_.empty() || waiting_.round() == 0) return;
  std::vector<const Row*> rows;
  for (const ResidentModel* model : active_) {
    std::ranges::copy_if(model->rows(), std::back_inserter(rows),
                         [](const Row* row) { return row->is_open() && row->priority.effort.taken > 0; });
  }
  std::ranges::stable_sort(rows, std::greater(), [](const Row* row) { return row->priority.weight(); });
  double room = kPinnedShare * window_;
  for (const Row* row : std::span(rows).first(rows.size() / 2)) {
    room -= row->search().memory();
    pinned_[row->index()] = room >= 0;
  }
}

ModelSearch* ResidentSet::make_ready(ResidentModel& model) {
  if (model.search() == nullptr && !model.open_queries().empty()) models_.load(std::array{&model}, &model);
  return model.search();
}

void ResidentSet::end_turn(ResidentModel& model) {
  if (ModelSearch* search = model.search()) {
    search->close_finished_rows();
    if (!waiting_.empty() || may_be_over_limit_) suspend_served_rows(model, *search);
  }
  forget_closed(model);
}

void ResidentSet::suspend_served_rows(ResidentModel& model, ModelSearch& search) {
  double excess = may_be_over_limit_ ? row_memory() - kOverLimit * limit_ : 0;
  may_be_over_limit_ = excess > 0;
  if (excess <= 0 && (waiting_.empty() || room_for_rows() > window_ / 8)) return;
  const int round = waiting_.empty() ? INT_MAX : waiting_.round();
  // With more lanes than rows, a row is never without an episode, and loses those that are under way.
  const bool interrupts = std::ssize(model.rows()) <= model.lanes();
  const std::vector<const Row*> busy = interrupts ? std::vector<const Row*>() : search.rows_in_lanes();
  std::vector<Row*> leaving;
  for (Row* row : model.rows()) {
    if (!row->is_open() || row->evaluations_since_opened() < turn_of(*row, round == 0)) continue;
    const bool is_alone = active_.size() == 1 && model.rows().size() == 1;
    if ((excess <= 0 || is_alone) && (round_of(*row) <= round || pinned_[row->index()])) continue;
    const Effort& effort = row->priority.effort;
    const bool is_in_first_pass =
        row->account.owes_first_pass() && row->account.first_pass.boxes == 1 && excess <= 0;
    if (is_in_first_pass || row->search().descent || (effort.granted > 0 && effort.taken == 0) ||
        awaits_a_verdict(*row, search) || std::ranges::binary_search(busy, row))
      continue;
    leaving.push_back(row);
    excess -= row->search().memory();
  }
  if (leaving.empty()) return;
  if (interrupts) search.settle();
  for (Row* row : leaving) {
    if (!row->is_open()) continue;  // settling has confirmed a hit of it
    saved_.keep(*row);
    row->close(Row::Reason::kSuspended);
    waiting_.push(*row);
  }
  search.drop_closed_rows();
}

void ResidentSet::forget_closed(ResidentModel& model) {
  const size_t waited = waiting_.size();
  for (Row* row : model.rows()) {
    if (row->take_narrowing() && row->is_held()) waiting_.push(*row);
  }
  if (waiting_.size() > waited && model.search() != nullptr) model.search()->drop_closed_rows();
  model.drop_closed_rows();
  if (!model.rows().empty()) return;
  const auto needs_it = [&](const Row* row) {
    return &groups_[group_of_row_[row->index()]] == &model.group();
  };
  if (!waiting_.wants(model.group().path) && std::ranges::none_of(loader_.wave(), needs_it)) model.unload();
  std::erase(active_, &model);
}

}  // namespace harrow
