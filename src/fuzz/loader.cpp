#include "fuzz/loader.h"

#include <future>
#include <map>

namespace harrow {
namespace {

/// For each number below `count`, what `load` returned or threw.
template <typename Load>
auto load_each(ThreadPool& pool, size_t count, const Load& load) {
  using Result = std::invoke_result_t<Load, size_t>;
  std::vector<std::future<Result>> results(count);
  pool.for_each(count, [&](size_t i, int /*thread*/) {
    std::packaged_task<Result(size_t)> task(load);
    results[i] = task.get_future();
    task(i);
  });
  return results;
}

}  // namespace

void Loader::open_rows(std::span<Row* const> rows, const WaitingRows& waiting) {
  std::vector<std::vector<Row*>> by_source;
  std::map<std::string, size_t> sources;
  for (Row* row : rows) {
    const Instance& instance = instances_[row->index()];
    if (!instance.error.empty()) {
      row->close(Row::Reason::kError, instance.error);
      continue;
    }
    const auto [source, is_new] = sources.try_emplace(
        instance.recipe.empty() ? instance.vnnlib_path : std::to_string(row->index()), by_source.size());
    if (is_new) by_source.emplace_back();
    by_source[source->second].push_back(row);
  }
  auto plans = load_each(hardware_.pool, by_source.size(), [&](size_t i) {
    return cache_.spec_of(instances_[by_source[i][0]->index()], by_source[i][0]->epsilon());
  });
  for (size_t i = 0; i < by_source.size(); ++i) {
    try {
      const std::shared_ptr<const SpecPlan> plan = plans[i].get();
      for (Row* row : by_source[i]) row->open(plan);
      if (!plan->origin() && waiting.wants(plan->path())) keep(plan);
    } catch (const InputError& fault) {
      for (Row* row : by_source[i]) row->close(Row::Reason::kError, fault.what());
    }
  }
  for (const Row* row : rows) {
    const std::string& file = instances_[row->index()].vnnlib_path;
    if (waiting.wants(file)) continue;
    if (const auto kept = kept_.extract(file)) kept_bytes_ -= static_cast<double>(kept.mapped()->memory());
  }
}

void Loader::keep(const std::shared_ptr<const SpecPlan>& plan) {
  constexpr double kShare = 0.125;
  const double bytes = kept_bytes_ + static_cast<double>(plan->memory());
  const bool fits = kept_.empty() || bytes < kShare * kMebibyte * static_cast<double>(options_.spec_memory);
  if (fits && kept_.try_emplace(plan->path(), plan).second) kept_bytes_ = bytes;
}

std::vector<ResidentModel*> Loader::load_models(std::span<ResidentModel* const> models) {
  auto ensembles = load_each(hardware_.pool, models.size(), [&](size_t i) {
    return std::make_unique<Ensemble>(cache_, models[i]->group().files, models[i]->open_plans(), options_,
                                      models[i]->is_kept_off_device() ? Hardware{hardware_.pool} : hardware_);
  });
  std::vector<ResidentModel*> left;
  for (size_t i = 0; i < models.size(); ++i) {
    try {
      models[i]->load(ensembles[i].get());
    } catch (const InputError& fault) {
      models[i]->fail(fault);
    } catch (const OutOfDeviceMemory&) {
      left.push_back(models[i]);
    }
  }
  return left;
}

}  // namespace harrow
