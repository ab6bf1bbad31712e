#include "diff/triage/backend_set.h"

#include <algorithm>

#include "diff/backends/backend.h"
#include "diff/net_file.h"

namespace harrow::diff {
namespace {

using Status = Reply::Status;

std::set<std::string> operators_in(const Net& net) {
  std::set<std::string> operators;
  for (const Layer& layer : net.layers) operators.insert(layer.op);
  return operators;
}

bool is_finite_throughout(const Net& net, const Trace& trace) {
  return std::ranges::all_of(net.layers, [&](const Layer& layer) {
    return std::ranges::all_of(
        layer.operands, [&](const std::string& name) { return name.empty() || trace.is_finite(name); });
  });
}

/// Cuts an engine's one tensor into those that are expected, if it has as many elements.
void unflatten(std::vector<Tensor>& answer, std::span<const Value> expected) {
  if (answer.size() != 1 || answer[0].name != kFlat) return;
  const std::vector<double> values = answer[0].values();
  std::vector<Tensor> parts;
  size_t first = 0;
  for (const Value& value : expected) {
    if (first + value.at.size() > values.size()) return;
    parts.push_back(
        make_tensor("", value.type, value.shape, std::span(values).subspan(first, value.at.size())));
    first += value.at.size();
  }
  if (first == values.size()) answer = std::move(parts);
}

/// Whether a float64 answer has only float32 numbers, and not just zeros, though the right one does not.
bool is_narrowed(std::span<const Tensor> answer, std::span<const Value> expected) {
  const auto is_narrow = [](double value) {
    return !std::isfinite(value) || nearest_value(ElementType::kFloat32, value) == value;
  };
  const std::vector<double> values = flatten(answer);
  return std::ranges::all_of(values, is_narrow) &&
         std::ranges::any_of(values, [](double value) { return value != 0; }) &&
         std::ranges::any_of(expected, [&](const Value& value) {
           return value.type == ElementType::kFloat64 && !std::ranges::all_of(value.at, is_narrow);
         });
}

std::string_view kind_of(const Gap& gap) {
  if (gap.misshapen || gap.wide) return kind::kWrong;
  return gap.nonfinite ? kind::kNonfinite : kind::kRounding;
}

}  // namespace

BackendSet::BackendSet(const DiffOptions& options, int gpu)
    : has_reference_(options.backends.find(kReference) != std::string::npos),
      thresholds_(options.thresholds),
      timeout_(options.case_timeout) {
  for (BackendChoice& choice : chosen_backends(options, gpu)) remotes_.emplace_back(std::move(choice));
}

void BackendSet::start_optional() {
  for (Remote& remote : remotes_) {
    if (!remote.choice.adapter.empty() || needs_torch_module(remote.choice.name)) remote.start();
  }
}

void BackendSet::enable_fallback() {
  fallback_ = [this](const Net& net) -> std::optional<std::vector<Tensor>> {
    stand_in_.ask({write_net(net, {}, /*typed=*/false), Mode::kOutputs, net.inputs, {}, timeout_});
    Reply reply = stand_in_.await(timeout_);
    return reply.status == Status::kAnswered ? std::optional(std::move(reply.tensors)) : std::nullopt;
  };
}

std::vector<Reply> BackendSet::ask(Request request, const std::function<bool(size_t)>& takes_part) {
  request.seconds = timeout_;
  std::vector<Reply> replies(size(), {Status::kSkipped});
  for (size_t backend = 0; backend < size(); ++backend) {
    if (takes_part(backend)) remotes_[backend].ask(request);
  }
  for (size_t backend = 0; backend < size(); ++backend) {
    if (takes_part(backend)) replies[backend] = remotes_[backend].await(timeout_);
  }
  return replies;
}

std::vector<Reply> BackendSet::ask_all(Request request) {
  return ask(std::move(request), [](size_t /*backend*/) { return true; });
}

void BackendSet::spare(size_t backend, const Net& net) {
  spared_.emplace(backend, operators_in(net));
}

bool BackendSet::is_spared(size_t backend, const Net& net) const {
  return std::ranges::any_of(spared_, [&](const auto& entry) {
    return entry.first == backend && std::ranges::includes(operators_in(net), entry.second);
  });
}

Verdict BackendSet::judge(const Net& net, Mode mode, std::optional<size_t> only) {
  Verdict verdict;
  try {
    verdict.expectation.emplace(net, mode, fallback_);
  } catch (const Invalid& invalid) {
    if (mode != Mode::kOutputs || net.layers.size() > 1) return verdict;
    verdict.invalidity = invalid.what();
  } catch (const Unknown&) {
    return verdict;
  }
  const std::optional<Expectation>& expected = verdict.expectation;
  const bool suits_engines = expected && is_finite_throughout(net, expected->trace);
  const std::vector<Tensor> none;
  std::vector<Reply> replies = ask({write_net(net, expected ? expected->outputs : none), mode, net.inputs,
                                    expected ? expected->directions : none},
                                   [&](size_t backend) {
                                     return (only ? backend == *only : !is_spared(backend, net)) &&
                                            (suits_engines || !choice(backend).is_engine());
                                   });
  for (Reply& reply : replies) {
    verdict.accepted = verdict.accepted || reply.status == Status::kAnswered;
    if (expected) unflatten(reply.tensors, expected->answer);
  }
  for (size_t backend = 0; backend < size(); ++backend) {
    if (std::optional<Fault> fault = fault_of(backend, replies, has_reference_ || only, verdict))
      verdict.faults.push_back(std::move(*fault));
  }
  if (mode == Mode::kOutputs) return verdict;
  std::erase_if(verdict.faults, [](const Fault& fault) { return fault.kind == kind::kRounding; });
  if (std::ranges::any_of(verdict.faults, &Fault::is_numeric) && !is_smooth(net, mode, *expected))
    std::erase_if(verdict.faults, std::mem_fn(&Fault::is_numeric));
  for (Fault& fault : verdict.faults) fault.kind = fault.is_numeric() ? kind::kGradient : fault.kind;
  return verdict;
}

std::optional<Fault> BackendSet::fault_of(size_t backend, std::span<const Reply> replies, bool with_reference,
                                          Verdict& verdict) const {
  const Reply& own = replies[backend];
  const auto any_has = [&](Status status) { return std::ranges::count(replies, status, &Reply::status) > 0; };
  if (own.status == Status::kCrashed) return Fault{backend, kind::kCrash, own.message};
  if (own.status == Status::kHung) return Fault{backend, kind::kHang, own.message};
  if (own.status == Status::kRefused && verdict.expectation && (with_reference || any_has(Status::kAnswered)))
    return Fault{backend, kind::kRefusal, own.message};
  if (own.status != Status::kAnswered) return std::nullopt;
  if (!verdict.expectation) {
    if (!with_reference && !any_has(Status::kRefused)) return std::nullopt;
    return Fault{backend, kind::kAcceptance, verdict.invalidity, {}, own.tensors};
  }
  const std::span<const Value> expected = verdict.expectation->answer;
  const Gap gap = gap_of(own.tensors, expected);
  const bool narrowed = !gap.misshapen && is_narrowed(own.tensors, expected);
  if (!narrowed) verdict.score = std::max(verdict.score, gap.linf);
  const auto differs = [&](const Reply& other) {
    if (other.status != Status::kAnswered) return false;
    if (gap.misshapen)
      return !std::ranges::equal(own.tensors, other.tensors, {}, &Tensor::shape, &Tensor::shape);
    return gap_of(other.tensors, expected, own.tensors).exceeds(thresholds_);
  };
  if (!gap.exceeds(thresholds_) || !(with_reference || std::ranges::any_of(replies, differs)))
    return std::nullopt;
  if (narrowed) return Fault{backend, kind::kRounding, std::string(kNarrowed), gap, own.tensors};
  return Fault{backend, kind_of(gap), gap.misshapen ? "the answer has another shape or type" : "", gap,
               own.tensors};
}

}  // namespace harrow::diff
