#include "fuzz/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "harrow/error.h"
#include "model/rewrite.h"

namespace harrow {
namespace {

/// What a thread made of one file, or why it could not.
template <typename T>
struct Loaded {
  T value{};
  std::string error;

  template <typename Load>
  void fill(const Load& load) {
    try {
      value = load();
    } catch (const InputError& fault) {
      error = fault.what();
    }
  }
};

struct ReadyModel {
  std::shared_ptr<const Model> model;
  EngineChoice choice;
  std::unique_ptr<Engine> engine;
  bool on_logits = false;
};

ReadyModel prepare(std::shared_ptr<const Model> model, const ModelSlot& slot, const Options& options,
                   const Hardware& hardware) {
  ReadyModel ready{std::move(model)};
  ready.choice = choose_engine(options.engine, *ready.model, hardware);
  const std::optional<Graph>& whole = ready.model->graph;
  std::optional<Graph> logits;
  if (whole && ready.choice.name != "ort" && std::ranges::all_of(slot.specs, [](const SpecSearch* spec) {
        return !spec->open() || spec->plan->only_orders();
      })) {
    logits = without_final_softmax(*whole);
  }
  ready.on_logits = logits.has_value();
  ready.engine = make_engine(ready.choice.name, ready.model, logits ? logits : whole, hardware);
  return ready;
}

}  // namespace

void Loader::open_specs(std::span<SpecSearch* const> specs, const std::function<bool()>& carry_on) {
  std::vector<std::vector<SpecSearch*>> by_file;
  std::map<std::filesystem::path, size_t> files;
  for (SpecSearch* spec : specs) {
    const Instance& instance = instances_[spec->row];
    if (!instance.error.empty()) {
      close(*spec, instance.error, /*error=*/true);
      continue;
    }
    const auto [file, is_new] = files.try_emplace(instance.vnnlib_path, by_file.size());
    if (is_new) by_file.emplace_back();
    by_file[file->second].push_back(spec);
  }
  std::vector<Loaded<std::shared_ptr<const SpecPlan>>> plans(by_file.size());
  std::atomic<bool> wanted = true;
  hardware_.pool.for_each(by_file.size(), [&](size_t file, int thread) {
    if (thread == 0 && wanted && !carry_on()) wanted = false;
    if (wanted)
      plans[file].fill([&] { return library_.read_spec(instances_[by_file[file][0]->row].vnnlib_path); });
  });
  for (size_t file = 0; file < by_file.size(); ++file) {
    for (SpecSearch* spec : by_file[file]) {
      if (plans[file].value) spec->begin(plans[file].value, context_.options.corpus);
      if (!plans[file].error.empty()) close(*spec, plans[file].error, /*error=*/true);
    }
  }
}

void Loader::load_models(std::span<ModelSlot* const> slots) {
  std::vector<Loaded<ReadyModel>> models(slots.size());
  hardware_.pool.for_each(slots.size(), [&](size_t i, int /*thread*/) {
    models[i].fill(
        [&] { return prepare(library_.read_model(slots[i]->path), *slots[i], context_.options, hardware_); });
  });
  for (size_t i = 0; i < slots.size(); ++i) {
    ModelSlot& slot = *slots[i];
    ReadyModel& ready = models[i].value;
    if (!ready.engine) {
      for (SpecSearch* spec : slot.specs) {
        if (spec->open()) close(*spec, models[i].error, /*error=*/true);
      }
      continue;
    }
    if (!ready.model->graph && context_.options.engine == "auto") {
      harvest_.notices.push_back(fmt::format("{}: note: {}", slot.path.string(), ready.choice.reason));
    }
    slot.dimensions = ready.engine->dimensions();
    slot.file_bytes = static_cast<double>(ready.model->bytes.size());
    slot.on_logits = ready.on_logits;
    if (std::cmp_not_equal(slot.coverage.size(), slot.dimensions.neurons))
      slot.coverage = CoverageMap(slot.dimensions.neurons);
    slot.search =
        std::make_unique<ModelSearch>(ready.model, std::move(ready.engine), slot.coverage, context_);
    for (SpecSearch* spec : slot.specs) {
      if (spec->open()) attach(*spec, slot);
    }
  }
}

void Loader::attach(SpecSearch& spec, ModelSlot& slot) {
  try {
    spec.plan->check_fit(slot.path, slot.dimensions.inputs, slot.dimensions.outputs);
  } catch (const InputError& misfit) {
    return close(spec, misfit.what(), /*error=*/true);
  }
  if (spec.plan->is_vacuous()) {
    return close(
        spec, fmt::format("{}: not searched: its bounds leave no input to try", spec.plan->path().string()),
        /*error=*/false);
  }
  if (spec.tally.engine.empty()) {
    for (const std::filesystem::path& file : {slot.path, spec.plan->path()})
      harvest_.hashes[file] = library_.hash_of(file);
  }
  spec.tally.engine = slot.search->engine().name();
  slot.search->add(spec);
}

void Loader::close(SpecSearch& spec, const std::string& message, bool error) {
  spec.done = true;
  spec.end();
  spec.tally.error = error;
  spec.tally.message = message;
  harvest_.closed_rows.push_back(spec.row);
  harvest_.notices.push_back(message);
}

}  // namespace harrow
