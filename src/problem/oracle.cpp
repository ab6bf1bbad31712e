#include "problem/oracle.h"

#include <algorithm>
#include <cmath>

#include "problem/binding.h"
#include "support/error.h"

namespace harrow {
namespace {

/// With a `box`, that stands in for the bounds of the formula's root.
Oracle::Replay replay_on(const Replayer& member, const Spec& spec, std::span<const Tensor> inputs,
                         const Box* box) {
  Oracle::Replay replay{member.answer(inputs), {}};
  const std::vector<double> point = point_of(inputs);
  if (point.size() != spec.inputs) throw SpecMismatch("the inputs are not those of the spec");
  check_outputs(spec, member.model(), replay.outputs);
  const auto judge_on = [&](const std::vector<double>& outputs) {
    return judge_within(box != nullptr ? box->exact() : spec.formula.bounds, spec.formula,
                        {point, outputs, member.model().input_types});
  };
  replay.judgement = judge_on(flatten(replay.outputs));
  if (!replay.decided.empty()) replay.judgement = overruled(replay.judgement, judge_on(replay.decided).holds);
  const auto are_whole = [](const std::vector<std::uint32_t>& which, const std::vector<double>& values) {
    return std::ranges::all_of(which, [&](std::uint32_t i) { return values[i] == std::floor(values[i]); });
  };
  if (!are_whole(spec.whole_inputs, point) ||
      (!spec.whole_outputs.empty() && !are_whole(spec.whole_outputs, flatten(replay.outputs))))
    replay.judgement = {false, -kInfinity};
  return replay;
}

/// Whether `point` lacks a number where its sample has one.
bool has_own_gap(std::span<const double> point, const Domain& domain) {
  for (size_t i = 0; i < point.size(); ++i) {
    if (point[i] == kMissing && domain.hull()->exact().at(i).high != kMissing) return true;
  }
  return false;
}

std::string excess_of(std::span<const double> point, const Box* box) {
  return box != nullptr && box->ball ? box->ball->excess_of(point) : "";
}

}  // namespace

Oracle::Replay Oracle::replay(const Spec& spec, std::span<const Tensor> inputs) const {
  return replay_on(*members_.front(), spec, inputs, nullptr);
}

bool Oracle::breaks_at(const Spec& spec, std::span<const double> point) const {
  return judge_within({}, spec.formula, {point, replay(spec, inputs_at(point)).ranking()}).holds;
}

Oracle::Verdict Oracle::examine(const Domain& domain, std::span<const Tensor> inputs,
                                const Transform& transform) const {
  const std::vector<double> point = point_of(inputs);
  if (point.size() != domain.query().spec().inputs) return {"the inputs are not those of the spec"};
  if (has_own_gap(point, domain)) return {"an input is NaN"};
  // Where the box stays, a transform is only the way to a point in it.
  const Transform applied = domain.moves_box() ? transform : Transform{};
  if (!domain.limits().admit(applied)) return {"its transform is past the limits"};
  if (domain.is_checked_on_host() || domain.is_text()) {
    if (std::string fault = domain.shortfall(point, domain.original(applied)); !fault.empty()) return {fault};
  }
  try {
    const std::shared_ptr<const Box> box = domain.own_box(applied);
    if (std::string fault = excess_of(point, box.get()); !fault.empty()) return {fault};
    if (!domain.on_grid()) return replay_on_all(domain.query(), inputs, box.get());
    const std::vector<Tensor> decoded = inputs_at(domain.decode(domain.encode(point)));
    return flatten(decoded) == point ? replay_on_all(domain.query(), decoded, box.get())
                                     : Verdict{"writing and reading it changes it"};
  } catch (const InputError& failure) {
    return {failure.what()};
  }
}

Oracle::Verdict Oracle::examine_nonfinite(const Domain& domain, std::span<const Tensor> inputs,
                                          const Transform& transform) const {
  const Spec& spec = domain.query().spec();
  try {
    const std::shared_ptr<const Box> box = domain.own_box(domain.moves_box() ? transform : Transform{});
    Verdict verdict{.replay = replay_on(*members_.front(), spec, inputs, box.get())};
    const std::vector<double> point = point_of(inputs);
    std::string fault = has_own_gap(point, domain) ? "an input is NaN" : excess_of(point, box.get());
    if (fault.empty() && domain.has_host_ball())
      fault = domain.shortfall(point, domain.original(domain.moves_box() ? transform : Transform{}));
    if (!fault.empty()) return {fault};
    if (!admits(box ? box->exact() : spec.formula.bounds, spec.formula, {point, {}, model().input_types}))
      return {fmt::format("it lies outside the box of {}", domain.query().path().string())};
    return all_finite(flatten(verdict.replay.outputs)) ? Verdict{"its outputs are finite"} : verdict;
  } catch (const InputError& failure) {
    return {failure.what()};
  }
}

Oracle::Verdict Oracle::replay_on_all(const Query& query, std::span<const Tensor> inputs,
                                      const Box* box) const {
  Verdict verdict{.replay = replay_on(*members_.front(), query.spec(), inputs, box)};
  if (const Judgement& judgement = verdict.replay.judgement; !judgement.holds) {
    verdict.fault =
        fmt::format("it does not meet {} (margin {:.6g})", query.path().string(), judgement.margin);
    return verdict;
  }
  std::vector<std::vector<double>> outputs = {verdict.replay.ranking()};
  for (const std::shared_ptr<const Replayer>& member : members().subspan(1)) {
    const Replay theirs = replay_on(*member, query.spec(), inputs, box);
    if (!theirs.judgement.holds) return {fmt::format("it does not break {}", member->model().name())};
    outputs.push_back(theirs.ranking());
  }
  if (!query.has_targets()) return verdict;
  const std::vector<double> point = point_of(inputs);
  for (size_t i = 0; i < query.targets().size(); ++i) {
    const auto reaches_it = [&](const std::vector<double>& own) {
      return judge(query.spec().formula.choices[0].alternatives[i], {point, own, model().input_types}).holds;
    };
    if (std::ranges::all_of(outputs, reaches_it)) verdict.targets.push_back(query.targets()[i]);
  }
  return verdict.targets.empty() ? Verdict{"the models reach different targets"} : verdict;
}

}  // namespace harrow
