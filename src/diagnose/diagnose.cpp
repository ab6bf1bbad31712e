#include "diagnose/diagnose.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "diagnose/modes.h"
#include "diagnose/shortcut.h"
#include "diagnose/training.h"
#include "problem/binding.h"
#include "problem/ensemble.h"

namespace harrow {
namespace {

/// The originals of the labelled rows of a model, which the store names so, also of those that it gets wrong.
Examples originals_of(const std::string& model, const Domain& like, std::int64_t count, StoredRows& rows) {
  std::vector<std::int64_t> same_model;
  for (std::int64_t row = 1; row <= count; ++row) {
    if (rows.stored(row).onnx_path == model && rows.stored(row).error.empty()) same_model.push_back(row);
  }
  Examples originals;
  for (const std::int64_t row : thinned(same_model, affordable_examples(like.query().spec().inputs))) {
    try {
      const std::shared_ptr<const Domain> domain = rows.open(row).domain;
      const Query& query = domain->query();
      if (query.label() != kNoLabel && query.spec().inputs == like.query().spec().inputs &&
          query.spec().outputs == like.query().spec().outputs)
        originals.add(domain->original(), query.label());
    } catch (const InputError&) {
      continue;  // the run has reported this row already
    }
  }
  return originals;
}

std::vector<Weakness> unmeasured(const char* why) {
  return {{"shortcut", Weakness::kUnmeasured, why},
          {"imbalance", Weakness::kUnmeasured, why},
          {"overfitting", Weakness::kUnmeasured, why}};
}

/// Replaces the entries of `all` one by one.
void measure_weaknesses(std::vector<Weakness>& all, const Subject& subject, const std::vector<Case>& cases,
                        const Examples& originals, const std::optional<Examples>& data, const GoOn& go_on) {
  const Examples* training = data ? &*data : nullptr;
  all[0] = find_shortcut(subject, cases, originals, training);
  if (!go_on("looking for an imbalance")) return;
  all[1] = find_imbalance(subject, cases, originals, training);
  if (!go_on("looking for overfitting")) return;
  std::vector<std::int64_t> explained = all[0].classes;
  explained.insert(explained.end(), all[1].classes.begin(), all[1].classes.end());
  all[2] = find_overfitting(subject, originals, training, explained);
}

}  // namespace

size_t affordable_examples(size_t inputs) {
  constexpr size_t kFloats = size_t{1} << 26;
  return std::clamp<size_t>(kFloats / std::max<size_t>(inputs, 1), 1, 1000);
}

std::vector<Diagnosis> diagnose(const Catalog& run, StoredRows& rows, const TrainingSource& training,
                                const std::string& engine, const Hardware& hardware, const GoOn& go_on) {
  std::map<std::pair<std::string, std::string>, FindingEntries> by_use;
  for (const FindingEntry* finding : run.of_kind(kViolation))
    by_use[{rows.stored(finding->row).onnx_path, run.load_intact(*finding).declarations}].push_back(finding);
  std::vector<Diagnosis> diagnoses;
  for (const auto& [use, findings] : by_use) {
    const GoOn with_model = [&, number = diagnoses.size() + 1](const std::string& state) {
      return go_on(fmt::format("model {} of {}, {}", number, by_use.size(), state));
    };
    std::vector<std::shared_ptr<const Domain>> domains;
    std::vector<const Query*> queries;
    std::vector<Case> cases;
    const Instance first = rows.instance(findings[0]->row);
    for (const FindingEntry* finding :
         thinned(findings, affordable_examples(flatten(run.load(*findings[0]).inputs).size()))) {
      if (!with_model("reading its findings")) return diagnoses;
      std::shared_ptr<const Domain> domain = rows.open(finding->row).domain;
      if (!queries.empty() && binding_of(domain->query().spec()) != binding_of(queries[0]->spec())) continue;
      cases.emplace_back(run.load_intact(*finding), *domain);
      queries.push_back(&domains.emplace_back(std::move(domain))->query());
    }
    Ensemble ensemble(rows.cache(), first.models(), queries, {.resources = {.engine = engine}}, hardware);
    ensemble.verify();
    const Subject subject{ensemble, hardware, domains[0]->frame()};
    const bool labelled = std::ranges::any_of(cases, [](const Case& one) { return one.label != kNoLabel; });
    Diagnosis& diagnosis = diagnoses.emplace_back(
        first.onnx, std::ssize(cases), failure_modes(subject, cases, with_model),
        unmeasured(labelled ? "The diagnosis was stopped early." : "The specs protect no class."));
    if (!labelled || !with_model("looking for a shortcut")) continue;
    measure_weaknesses(diagnosis.weaknesses, subject, cases,
                       originals_of(use.first, *domains[0], std::ssize(run.run().instances), rows),
                       training(first, *domains[0]), with_model);
  }
  return diagnoses;
}

}  // namespace harrow
