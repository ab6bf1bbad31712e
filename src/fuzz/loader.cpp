#include "fuzz/loader.h"

#include <map>

namespace harrow {

void Loader::begin_wave(std::vector<Row*> rows) {
  wave_ = std::move(rows);
  wave_turn_ = context_.chunks + 1;
  std::map<std::string, Source*> by_name;
  for (Row* row : wave_) {
    const Instance& instance = instances_[row->index()];
    if (row->is_done()) continue;
    if (!instance.error.empty()) {
      row->close(Row::Reason::kError, instance.error);
      continue;
    }
    Source*& source = by_name[instance.recipe.empty() ? instance.vnnlib_path : std::to_string(row->index())];
    if (source == nullptr) {
      source = &sources_.emplace_back();
      source->epsilon = row->objective.epsilon();
      source->query.emplace(hardware_.pool, [this, &instance, epsilon = row->objective.epsilon()] {
        return cache_.query_of(instance, epsilon);
      });
    }
    source->rows.push_back(row);
  }
}

bool Loader::wave_is_due() const {
  return std::ranges::all_of(
      sources_, [&](const Source& source) { return context_.is_due(*source.query, wave_turn_); });
}

void Loader::end_wave(WaitingRows& waiting) {
  for (std::deque<Source> sources = std::exchange(sources_, {}); Source& source : sources) {
    std::erase_if(source.rows, [&](Row* row) {
      if (!row->is_done() && row->objective.epsilon() != source.epsilon) waiting.push(*row);
      return row->is_done() || row->objective.epsilon() != source.epsilon;
    });
    try {
      const std::shared_ptr<const Query> query = source.query->get();
      for (Row* row : source.rows) row->open(query);
      if (!query->origin() && waiting.wants(query->path())) keep(query);
    } catch (const InputError& fault) {
      for (Row* row : source.rows) row->close(Row::Reason::kError, fault.what());
    }
  }
  for (const Row* row : std::exchange(wave_, {})) {
    const std::string& file = instances_[row->index()].vnnlib_path;
    if (waiting.wants(file)) continue;
    if (const auto kept = kept_.extract(file)) kept_bytes_ -= static_cast<double>(kept.mapped()->memory());
  }
}

void Loader::keep(const std::shared_ptr<const Query>& query) {
  constexpr double kShare = 0.125;
  const double bytes = kept_bytes_ + static_cast<double>(query->memory());
  const bool fits = kept_.empty() || bytes < kShare * context_.plan.resources.spec_bytes;
  if (fits && kept_.try_emplace(query->path(), query).second) kept_bytes_ = bytes;
}

std::vector<ResidentModel*> Loader::load_models(std::span<ResidentModel* const> models) {
  std::deque<Task<std::unique_ptr<Ensemble>>> tasks;
  for (const ResidentModel* model : models) {
    tasks.emplace_back(hardware_.pool, [this, model] {
      return std::make_unique<Ensemble>(cache_, model->group().files, model->open_queries(), context_.plan,
                                        model->is_kept_off_device() ? Hardware{hardware_.pool} : hardware_);
    });
  }
  // No helper may use the device while this thread does.
  for (Task<std::unique_ptr<Ensemble>>& task : tasks) task.wait();
  std::vector<ResidentModel*> left;
  for (size_t i = 0; i < models.size(); ++i) {
    try {
      models[i]->load(tasks[i].get());
    } catch (const InputError& fault) {
      models[i]->fail(fault);
    } catch (const OutOfDeviceMemory&) {
      left.push_back(models[i]);
    }
  }
  return left;
}

}  // namespace harrow
