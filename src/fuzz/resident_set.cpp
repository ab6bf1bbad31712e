#include "fuzz/resident_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "problem/binding.h"
#include "support/input_file.h"

namespace harrow {
namespace {

constexpr double kMebibyte = 1 << 20;
/// The evaluations that a row gets before it makes room for one that waits for memory.
constexpr std::int64_t kTurn = 4096;

}  // namespace

ResidentSet::ResidentSet(std::span<const Instance> instances, std::span<Row> rows, const Hardware& hardware,
                         SearchContext& context)
    : rows_(rows), context_(context), loader_(instances, context.options, hardware), waiting_(instances) {
  std::map<std::filesystem::path, int> numbers;
  std::vector<int> first_rows;
  for (const Instance& instance : instances) {
    const auto [number, is_new] = numbers.try_emplace(instance.onnx_path, numbers.size());
    if (is_new) first_rows.push_back(static_cast<int>(group_of_row_.size()));
    group_of_row_.push_back(number->second);
  }
  groups_ = std::vector<RowGroup>(first_rows.size());
  for (const int row : first_rows) {
    RowGroup& group = groups_[group_of_row_[row]];
    group.path = instances[row].onnx_path;
    group.first_row = row;
    group.files = instances[row].models();
    for (const ModelFile& file : group.files)
      group.file_bytes += static_cast<double>(estimate_input_size(file.path));
  }
}

void ResidentSet::expect(std::vector<Row*> rows) {
  std::ranges::stable_sort(rows, {}, [&](const Row* row) {
    const int group = group_of_row_[row->index()];
    return std::pair(groups_[group].file_bytes, group);
  });
  waiting_.clear();
  for (const Row* row : rows) waiting_.push(row->index());
  for (RowGroup& group : groups_) {
    for (auto& [binding, model] : group.bindings) {
      if (model.search() != nullptr) model.search()->drop_closed_rows();
      forget_closed(model);
    }
  }
}

std::optional<std::vector<Row*>> ResidentSet::open_wave() {
  if (waiting_.empty() || !has_room()) return std::nullopt;
  std::vector<Row*> wave;
  std::set<int> touched;
  for (const int index : waiting_.take_wave(context_.planned_threads())) {
    if (!rows_[index].is_done()) wave.push_back(&rows_[index]);
    touched.insert(group_of_row_[index]);
  }
  loader_.open_rows(wave, waiting_);
  std::vector<ResidentModel*> unloaded;
  for (Row* row : wave) {
    if (row->is_open()) place(*row, unloaded);
  }
  std::erase_if(unloaded, [](const ResidentModel* model) { return model->open_plans().empty(); });
  load(unloaded, nullptr);
  for (const int group : touched) {
    for (auto& [binding, model] : groups_[group].bindings) forget_closed(model);
  }
  return wave;
}

/// Puts a row that has just been opened with its model. A model is loaded at once only the first time, for
/// its facts and its faults.
void ResidentSet::place(Row& row, std::vector<ResidentModel*>& unloaded) {
  RowGroup& group = groups_[group_of_row_[row.index()]];
  const bool whole_levels = context_.options.grid != "none" && runs_past_one(row.plan());
  const std::string binding = binding_of(row.plan().spec()) + (whole_levels ? "#" : "");
  ResidentModel& model = group.bindings.try_emplace(binding, group, loader_.cache(), context_).first->second;
  if (model.rows().empty()) {  // a model that arrives late is owed nothing for the time before
    model.set_served(active_.empty() ? 0 : std::ranges::min(active_, {}, &ResidentModel::served)->served());
    active_.push_back(&model);
    if (!model.was_ever_loaded()) unloaded.push_back(&model);
  }
  model.add(row);
}

ResidentModel& ResidentSet::next_to_serve() const {
  constexpr double kWorkPerLoad = 10;
  return **std::ranges::min_element(active_, {}, [](const ResidentModel* model) {
    const double delay = kWorkPerLoad * model->loading_work() / static_cast<double>(model->rows().size());
    return model->served() + (model->search() != nullptr ? 0 : delay);
  });
}

void ResidentSet::charge(ResidentModel& model, double work) {
  constexpr double kWorkPerRow = 1e6;  // about a hundred times what ranking costs
  model.charge(work);
  work_until_ranking_ -= work;
  if (work_until_ranking_ > 0 || !context_.techniques.priorities) return;
  std::vector<Priority*> priorities;
  for (const ResidentModel* one : active_) {
    for (Row* row : one->rows()) priorities.push_back(&row->priority());
  }
  Priority::reweigh(priorities);
  work_until_ranking_ = kWorkPerRow * static_cast<double>(priorities.size());
}

ModelSearch* ResidentSet::make_ready(ResidentModel& model) {
  if (model.search() == nullptr && !model.open_plans().empty()) load(std::array{&model}, &model);
  return model.search();
}

void ResidentSet::end_turn(ResidentModel& model) {
  if (ModelSearch* search = model.search()) {
    search->close_finished_rows();
    std::vector<Row*> leaving;
    for (Row* row : model.rows()) {
      if (!waiting_.empty() && row->is_open() && row->evaluations_since_opened() >= kTurn)
        leaving.push_back(row);
    }
    if (!leaving.empty() && !has_room()) {
      search->settle();
      for (Row* row : leaving) {
        row->close(Row::Reason::kSuspended);
        if (!row->is_done()) waiting_.push(row->index());
      }
      search->drop_closed_rows();
    }
  }
  forget_closed(model);
}

void ResidentSet::forget_closed(ResidentModel& model) {
  model.drop_closed_rows();
  if (!model.rows().empty()) return;
  if (!waiting_.wants(model.group().path)) model.unload();
  std::erase(active_, &model);
}

bool ResidentSet::has_room() const {
  double memory = 0;
  for (const ResidentModel* model : active_) {
    for (const Row* row : model->rows()) memory += row->is_open() ? row->memory() : 0;
  }
  return memory < static_cast<double>(context_.options.spec_memory) * kMebibyte;
}

/// Others make room afterwards, but never `keep`.
void ResidentSet::load(std::span<ResidentModel* const> models, const ResidentModel* keep) {
  for (ResidentModel* model : loader_.load_models(models)) {
    do {
      make_room_on_device(*model);
    } while (!loader_.load_models(std::array{model}).empty());
  }
  unload_down_to(static_cast<double>(context_.options.model_memory) * kMebibyte, &ResidentModel::memory,
                 keep);
  if (context_.device_bytes > 0) unload_down_to(context_.device_bytes, &ResidentModel::device_memory, keep);
}

/// The most served go first.
void ResidentSet::unload_down_to(double limit, double (ResidentModel::*memory)() const,
                                 const ResidentModel* keep) {
  double excess = -limit;
  std::vector<ResidentModel*> loaded;
  for (ResidentModel* model : active_) {
    if (model->search() == nullptr || (model->*memory)() == 0) continue;
    excess += (model->*memory)();
    if (model != keep) loaded.push_back(model);
  }
  if (excess <= 0) return;
  std::ranges::stable_sort(loaded, std::greater(), &ResidentModel::served);
  for (auto model = loaded.begin(); model != loaded.end() && excess > 0; ++model) {
    excess -= ((*model)->*memory)();
    (*model)->unload();
  }
}

void ResidentSet::make_room_on_device(ResidentModel& model) {
  // Past this, a batch is so slow that others had better wait their turn.
  constexpr int kCheapHalvings = 2;
  double others = 0;
  for (const ResidentModel* other : active_) others += other == &model ? 0 : other->device_memory();
  ModelSearch* search = model.search();
  if (search != nullptr && search->pace().lanes > 1 && (search->halvings() < kCheapHalvings || others == 0))
    return search->halve_batch();
  if (others > 0) {
    constexpr double kShareLeft = 0.75;
    context_.device_bytes = kShareLeft * others + model.device_memory();
    return unload_down_to(context_.device_bytes, &ResidentModel::device_memory, &model);
  }
  if (model.is_kept_off_device()) throw MachineError(model.group().path.string() + ": out of memory");
  model.unload();
  model.keep_off_device();
  context_.output.notices.push_back(fmt::format(
      "{}: it does not fit in the device's memory; going on with the CPU", model.group().path.string()));
}

}  // namespace harrow
