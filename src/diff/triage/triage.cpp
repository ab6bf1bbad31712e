#include "diff/triage/triage.h"

#include <algorithm>
#include <bit>

#include "diff/cases/blueprints.h"
#include "diff/cases/generator.h"

namespace harrow::diff {
namespace {

/// How long a back end's faults are looked into once they repeat.
struct Patience {
  /// A family's first faults are all shrunk, and later ones ever more seldom.
  std::uint64_t always_shrunk;
  /// Once an operator has been located so often, most faults of that kind in larger nets are put down to it
  /// unseen.
  std::uint64_t familiar;
};

Patience patience_with(const BackendChoice& backend) {
  return backend.is_compiler ? Patience{1, 1} : Patience{4, 8};
}

/// A back end that has crashed more often on an operator is spared it.
constexpr std::uint64_t kMostCrashes = 8;
constexpr float kUnseenShare = 0.8F;
constexpr int kPlainCases = 8;
/// For the tries that shrink a compiler's hang. With the whole timeout for each, one hang would use up a run.
constexpr double kShortTimeoutShare = 0.1;

/// Whether the reference would pass nearly any answer, as it does once its errors have grown through many
/// layers.
bool is_blind(const Expectation& expectation) {
  size_t open = 0;
  size_t count = 0;
  for (const Value& value : expectation.answer) {
    double largest = 0;
    for (const double element : value.at)
      largest = std::isfinite(element) ? std::max(largest, std::abs(element)) : largest;
    for (const double error : value.error)
      open += error > largest / 100 && error > Precision(value.type).epsilon ? 1 : 0;
    count += value.at.size();
  }
  return 2 * open > count;
}

/// One or two layers in a row, on the values that they have in the whole net.
std::optional<Net> random_part(const Net& net, const Fallback& fallback, Random& random) {
  std::vector<size_t> places = {random.below(net.layers.size())};
  if (places[0] + 1 < net.layers.size() && random.chance(0.5F)) places.push_back(places[0] + 1);
  try {
    const Net part = Trace(net, fallback).slice(net, places);
    return part.inputs.empty() ? std::nullopt : std::optional(part);
  } catch (const Invalid&) {
    return std::nullopt;
  } catch (const Unknown&) {
    return std::nullopt;
  }
}

}  // namespace

void Triage::count_case(const char* mutator, Tally& tally, bool differs) {
  Yield& yield = yields[mutator];
  ++yield.episodes;
  ++yield.evaluations;
  ++tally.evaluations;
  if (differs) count_difference(mutator, tally);
}

void Triage::count_difference(const char* mutator, Tally& tally) {
  ++yields[mutator].hits;
  ++tally.violating_lanes;
}

void Triage::report_faults(const Net& net, Mode mode, Verdict& verdict, const char* mutator,
                           std::int64_t row) {
  std::erase_if(verdict.faults,
                [&](const Fault& fault) { return !report({net, mode, fault}, verdict, mutator, row); });
  for (const Fault& fault : verdict.faults)
    ++counts[fmt::format("{}: {}", fault.kind, backends.choice(fault.backend).name)];
}

Verdict Triage::examine(const Net& net, Mode mode, const char* mutator, Tally& tally) {
  Case kept{.mutator = mutator, .tally = &tally};
  const auto judged = [&](const Net& one) {
    Verdict own = backends.judge(one, mode);
    report_faults(one, mode, own, mutator, tally.row);
    if (last_case && own.is_judged()) kept.nets.push_back(one);
    return own;
  };
  Verdict verdict = judged(net);
  // A user's model may be too deep to judge whole.
  if (backends.fallback() && net.layers.size() > 2 && verdict.faults.empty() &&
      (!verdict.expectation || is_blind(*verdict.expectation))) {
    if (const std::optional<Net> part = random_part(net, backends.fallback(), random)) {
      verdict = judged(*part);
      ++counts["cases judged on a part"];
    }
  }
  if (!verdict.expectation) ++counts[verdict.is_judged() ? "invalid cases" : "cases not judged"];
  kept.differs = std::ranges::any_of(verdict.faults, &Fault::is_telling);
  count_case(mutator, tally, kept.differs);
  if (last_case) last_case = std::move(kept);
  tally.best_margin = std::max(tally.best_margin, verdict.score);
  return verdict;
}

bool Triage::is_probably_known(const FailingCase& failing) {
  const Fault& fault = failing.fault;
  if (fault.message == kNarrowed) return known.contains(group_of(failing, backends.choice(fault.backend)));
  if (!fault.settings.empty()) return false;  // the plainest settings did not have it
  const auto is_familiar = [&](const Layer& layer) {
    const auto found = located_.find({fault.backend, fault.kind, failing.net.type(), layer.op});
    return found != located_.end() && found->second >= patience_with(backends.choice(fault.backend)).familiar;
  };
  return failing.net.layers.size() > 1 && std::ranges::any_of(failing.net.layers, is_familiar) &&
         random.chance(kUnseenShare);
}

/// Whether it refuses the operator in each of a few ordinary cases. One that cannot be generated is taken as
/// lacking.
bool Triage::lacks(size_t backend, const std::string& op) {
  const auto [entry, is_new] = lacking_.try_emplace({backend, op}, true);
  Random own(1);
  for (int tries = 0; is_new && tries < kPlainCases && entry->second && blueprints().contains(op); ++tries)
    entry->second =
        !backends.judge_alone(backend, single_layer(op, ElementType::kFloat32, own), Mode::kOutputs).accepted;
  return entry->second && !backends.is_interrupted();
}

bool Triage::report(const FailingCase& failing, const Verdict& verdict, const char* mutator,
                    std::int64_t row) {
  if (is_probably_known(failing)) return true;
  const BackendChoice& choice = backends.choice(failing.fault.backend);
  Ruling ruling = Ruling::kNotRecurring;
  if (choice.is_compiler && failing.fault.kind == kind::kHang)
    ruling = investigate(Shrinker(backends, failing, kShortTimeoutShare), verdict, mutator, row);
  if (ruling == Ruling::kNotRecurring)
    ruling = investigate(Shrinker(backends, failing), verdict, mutator, row);
  if (ruling == Ruling::kNotRecurring) ++counts[kUnconfirmed + choice.name];
  return ruling == Ruling::kFault;
}

Triage::Ruling Triage::investigate(Shrinker shrinker, const Verdict& verdict, const char* mutator,
                                   std::int64_t row) {
  const FailingCase failing = shrinker.failing();
  const size_t backend = failing.fault.backend;
  const BackendChoice& choice = backends.choice(backend);
  const FailingCase& small = shrinker.failing();
  shrinker.drop_settings();
  // The group of such a refusal does not depend on where it is.
  if (small.fault.kind == kind::kRefusal && !small.fault.settings.empty() &&
      known.contains(group_of(small, choice)))
    return Ruling::kFault;
  if (verdict.expectation) shrinker.locate(verdict.expectation->trace);
  if (small.net != failing.net) shrinker.drop_settings();
  if (small.net.layers.size() == 1 && small.fault.settings.empty()) {
    if (small.fault.kind == kind::kRefusal && lacks(backend, small.net.layers[0].op)) {
      if (blueprints().contains(small.net.layers[0].op)) backends.spare(backend, small.net);
      ++counts[choice.name + kLacks + small.net.layers[0].op];
      return Ruling::kUnsupported;
    }
    ++located_[{backend, failing.fault.kind, small.net.type(), small.net.layers[0].op}];
  }
  std::uint64_t& count = ++families_[{backend, family_of(small)}];
  const bool fatal = small.fault.kind == kind::kCrash || small.fault.kind == kind::kHang;
  if (fatal && count > 1 && known.contains(group_of(small, choice))) {
    // Each costs a new process or the whole timeout.
    if (verdict.expectation && (small.fault.kind == kind::kHang || count > kMostCrashes))
      backends.spare(backend, small.net, small.fault.settings);
    return Ruling::kFault;
  }
  if (count > patience_with(choice).always_shrunk && !std::has_single_bit(count)) return Ruling::kFault;
  shrinker.simplify();
  shrinker.drop_settings();
  if (known.contains(group_of(small, choice)) ||
      confirm(shrinker, std::ssize(failing.net.layers), mutator, row))
    return Ruling::kFault;
  --count;  // so that the next is looked into
  return Ruling::kNotRecurring;
}

bool Triage::confirm(const Shrinker& shrinker, std::int64_t layers, const char* mutator, std::int64_t row) {
  const FailingCase& small = shrinker.failing();
  const Fault& fault = small.fault;
  const BackendChoice& choice = backends.choice(fault.backend);
  // As in its script, nothing may be left of a compiler's earlier programs and inputs.
  if (choice.is_compiler) backends.restart(fault.backend);
  const Verdict again = backends.judge_alone(fault.backend, small.net, small.mode, fault.settings);
  const bool recurs = shrinker.is_shown_by(again);
  // At the run's end an earlier recurrence will do; but a refusal may yet be of an operator that it lacks.
  const bool is_cut_short =
      backends.is_interrupted() && shrinker.has_recurred() && fault.kind != kind::kRefusal;
  if (!recurs && !is_cut_short) return false;
  Finding finding = finding_of(small, choice, again, layers, /*unfinished=*/!recurs);
  finding.row = row;
  finding.mutator = mutator;
  known.insert(finding.id);
  output.findings.push_back(std::move(finding));
  return true;
}

}  // namespace harrow::diff
