#include "fuzz/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "fuzz/ready_model.h"
#include "fuzz/wiring.h"

namespace harrow {
namespace {

/// What a thread made of some files, or why it could not.
template <typename T>
struct Loaded {
  std::optional<T> value;
  std::string cause;
  bool misfit = false;

  template <typename Load>
  void fill(const Load& load) {
    try {
      value.emplace(load());
    } catch (const InputError& fault) {
      cause = fault.what();
      misfit = dynamic_cast<const Misfit*>(&fault) != nullptr;
    }
  }

  [[nodiscard]] std::string error_of(const SpecPlan& plan) const {
    return misfit ? fmt::format("{}: {}", plan.path().string(), cause) : cause;
  }
};

ReadyModel prepare(Library& library, const ModelSlot& slot, const Options& options,
                   const Hardware& hardware) {
  std::vector<const SpecPlan*> plans;
  for (const SpecSearch* spec : slot.specs) {
    if (spec->open()) plans.push_back(spec->plan.get());
  }
  const std::shared_ptr<const Model> model = library.read_model(slot.group->files, plans.at(0)->spec());
  // The spec with the most outputs goes first, for a model whose shapes depend on the input.
  std::ranges::stable_sort(plans, std::greater(), [](const SpecPlan* plan) { return plan->spec().outputs; });
  std::vector<const Box*> boxes;
  boxes.reserve(plans.size());
  for (const SpecPlan* plan : plans) boxes.push_back(plan->hull().get());
  return {model, boxes, std::ranges::all_of(plans, &SpecPlan::only_orders), options.engine, hardware};
}

}  // namespace

void Loader::open_specs(std::span<SpecSearch* const> specs, const WaitingRows& waiting) {
  std::vector<std::vector<SpecSearch*>> by_source;
  std::map<std::string, size_t> sources;
  for (SpecSearch* spec : specs) {
    const Instance& instance = instances_[spec->row];
    if (!instance.error.empty()) {
      fail(*spec, instance.error);
      continue;
    }
    const auto [source, is_new] =
        sources.try_emplace(instance.vnnlib_path.native() + instance.recipe, by_source.size());
    if (is_new) by_source.emplace_back();
    by_source[source->second].push_back(spec);
  }
  std::vector<Loaded<std::shared_ptr<const SpecPlan>>> plans(by_source.size());
  hardware_.pool.for_each(by_source.size(), [&](size_t i, int /*thread*/) {
    plans[i].fill([&] { return library_.spec_of(instances_[by_source[i][0]->row]); });
  });
  for (size_t i = 0; i < by_source.size(); ++i) {
    for (SpecSearch* spec : by_source[i]) {
      if (!plans[i].value) {
        fail(*spec, plans[i].cause);
        continue;
      }
      spec->begin(*plans[i].value, context_.options.corpus);
      kept_[spec->plan->path()] = spec->plan;
    }
  }
  std::erase_if(kept_, [&](const auto& entry) { return !waiting.wants(entry.first); });
}

void Loader::load_models(std::span<ModelSlot* const> slots) {
  std::vector<Loaded<ReadyModel>> models(slots.size());
  hardware_.pool.for_each(slots.size(), [&](size_t i, int /*thread*/) {
    models[i].fill([&] { return prepare(library_, *slots[i], context_.options, hardware_); });
  });
  for (size_t i = 0; i < slots.size(); ++i) {
    if (models[i].value) install(*models[i].value, *slots[i]);
    for (SpecSearch* spec : slots[i]->specs) {
      if (spec->open() && models[i].value) attach(*spec, *slots[i]);
      if (spec->open() && !models[i].value) fail(*spec, models[i].error_of(*spec->plan));
    }
  }
}

void Loader::install(ReadyModel& ready, ModelSlot& slot) {
  ready.verify(hardware_);
  std::ranges::move(ready.notices, std::back_inserter(harvest_.notices));
  slot.dimensions = ready.engine->dimensions();
  slot.file_bytes = static_cast<double>(ready.model->file_bytes());
  slot.on_logits = ready.on_logits;
  slot.outputs = ready.reference.outputs();
  ModelGroup& group = *slot.group;
  if (group.dimensions.inputs == 0) group.dimensions = slot.dimensions;
  CoverageMap& coverage =
      group.dimensions.neurons == slot.dimensions.neurons ? group.coverage : slot.own_coverage;
  if (std::cmp_not_equal(coverage.size(), slot.dimensions.neurons))
    coverage = CoverageMap(slot.dimensions.neurons);
  slot.search = std::make_unique<ModelSearch>(Confirmer(ready.model, ready.reference.replayer()),
                                              std::move(ready.engine), coverage, context_);
  for (const Network& network : ready.model->networks)
    harvest_.hashes.merge(library_.hashes_of(network.file.path));
}

bool Loader::needs_reload(const SpecSearch& spec, const ModelSlot& slot) const {
  const bool too_coarse = context_.options.engine == "auto" && slot.search->engine().has_gradients() &&
                          needs_float64(slot.search->confirmer().model(), *spec.plan->hull());
  const bool may_grow = !slot.search->confirmer().model().graph &&
                        std::cmp_greater(spec.plan->spec().outputs, slot.dimensions.outputs);
  return too_coarse || may_grow || (slot.on_logits && !spec.plan->only_orders());
}

void Loader::attach(SpecSearch& spec, ModelSlot& slot) {
  const std::shared_ptr<const SpecPlan> plan = spec.plan;
  const Confirmer& confirmer = slot.search->confirmer();
  const bool first_time = spec.tally.engine.empty();
  Loaded<bool> already_wrong;
  already_wrong.fill([&] {
    check_outputs(plan->spec(), confirmer.model(), slot.outputs);
    if (std::cmp_greater(plan->spec().outputs, slot.dimensions.outputs))
      throw Misfit("the engine gives too few outputs; use --engine auto");
    return first_time && !plan->sample().empty() && confirmer.breaks_at(plan->spec(), plan->sample());
  });
  if (!already_wrong.value) return fail(spec, already_wrong.error_of(*plan));
  if (*already_wrong.value) {
    spec.tally.skipped = true;
    return close(spec, "skipped: the model already gets this sample wrong");
  }
  if (plan->is_vacuous()) {
    close(spec, fmt::format("{}: not searched: its bounds leave no input to try", plan->path().string()));
    return harvest_.notices.push_back(spec.tally.message);
  }
  if (first_time) harvest_.hashes.merge(library_.hashes_of(plan->path()));
  spec.tally.engine = slot.search->engine().name();
  slot.search->add(spec);
}

void Loader::close(SpecSearch& spec, const std::string& message) {
  spec.tally.message = message;
  spec.done = true;
  spec.end();
  harvest_.closed_rows.push_back(spec.row);
}

void Loader::fail(SpecSearch& spec, const std::string& message) {
  harvest_.notices.push_back(message);
  spec.tally.error = true;
  close(spec, message);
}

}  // namespace harrow
