#include "diagnose/diagnose.h"

#include <algorithm>
#include <map>

#include "diagnose/modes.h"
#include "diagnose/shortcut.h"
#include "diagnose/training.h"
#include "problem/binding.h"
#include "problem/ensemble.h"

namespace harrow {
namespace {

/// The originals of the model's labelled rows, also of those that it gets wrong.
Examples originals_of(const Instance& first, const Domain& like, std::int64_t count, StoredRows& rows) {
  std::vector<std::int64_t> same_model;
  for (std::int64_t row = 1; row <= count; ++row) {
    if (rows.instance(row).onnx_path == first.onnx_path && rows.instance(row).error.empty())
      same_model.push_back(row);
  }
  Examples originals;
  for (const std::int64_t row : thinned(same_model, affordable_examples(like.plan().spec().inputs))) {
    try {
      const std::shared_ptr<const Domain> domain = rows.open(row).domain;
      const SpecPlan& plan = domain->plan();
      if (plan.label() != kNoLabel && plan.spec().inputs == like.plan().spec().inputs &&
          plan.spec().outputs == like.plan().spec().outputs)
        originals.add(domain->original(), plan.label());
    } catch (const InputError&) {
      continue;  // the run has reported this row already
    }
  }
  return originals;
}

std::vector<Weakness> weaknesses_of(const Subject& subject, const std::vector<Case>& cases,
                                    const Examples& originals, const std::optional<Examples>& data) {
  const Examples* training = data ? &*data : nullptr;
  std::vector<Weakness> all = {find_shortcut(subject, cases, originals, training),
                               find_imbalance(subject, cases, originals, training)};
  std::vector<std::int64_t> explained = all[0].classes;
  explained.insert(explained.end(), all[1].classes.begin(), all[1].classes.end());
  all.push_back(find_overfitting(subject, originals, training, explained));
  return all;
}

}  // namespace

size_t affordable_examples(size_t inputs) {
  constexpr size_t kFloats = size_t{1} << 26;
  return std::clamp<size_t>(kFloats / std::max<size_t>(inputs, 1), 1, 1000);
}

std::vector<Diagnosis> diagnose(const Contents& run, StoredRows& rows, const TrainingSource& training,
                                const std::string& engine, const Hardware& hardware) {
  std::map<std::pair<std::filesystem::path, std::string>, std::vector<const Finding*>> by_use;
  for (const Finding* finding : in_order(run)) {
    if (finding->kind == kViolation)
      by_use[{rows.instance(finding->row).onnx_path, finding->declarations}].push_back(finding);
  }
  std::vector<Diagnosis> diagnoses;
  for (const auto& [use, findings] : by_use) {
    std::vector<std::shared_ptr<const Domain>> domains;
    std::vector<const SpecPlan*> plans;
    std::vector<Case> cases;
    const Instance& first = rows.instance(findings[0]->row);
    for (const Finding* finding :
         thinned(findings, affordable_examples(flatten(findings[0]->inputs).size()))) {
      std::shared_ptr<const Domain> domain = rows.open(finding->row).domain;
      if (!plans.empty() && binding_of(domain->plan().spec()) != binding_of(plans[0]->spec())) continue;
      cases.emplace_back(*finding, *domain);
      plans.push_back(&domains.emplace_back(std::move(domain))->plan());
    }
    Ensemble ensemble(rows.cache(), first.models(), plans, {.engine = engine}, hardware);
    ensemble.verify();
    const Subject subject{ensemble, hardware, domains[0]->frame()};
    Diagnosis& diagnosis =
        diagnoses.emplace_back(first.onnx, std::ssize(cases), failure_modes(subject, cases));
    if (std::ranges::all_of(cases, [](const Case& one) { return one.label == kNoLabel; })) {
      for (const char* kind : {"shortcut", "imbalance", "overfitting"})
        diagnosis.weaknesses.push_back({kind, Weakness::kUnmeasured, "The specs protect no class."});
      continue;
    }
    diagnosis.weaknesses =
        weaknesses_of(subject, cases, originals_of(first, *domains[0], std::ssize(run.run().instances), rows),
                      training(first, *domains[0]));
  }
  return diagnoses;
}

}  // namespace harrow
