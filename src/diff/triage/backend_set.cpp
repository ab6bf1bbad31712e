#include "diff/triage/backend_set.h"

#include <algorithm>

#include "diff/backends/backend.h"
#include "diff/net_file.h"
#include "diff/triage/torch_source.h"
#include "harrow/error.h"

namespace harrow::diff {
namespace {

using Status = Reply::Status;

std::set<std::string> operators_and_settings(const Net& net, const Settings& settings) {
  std::set<std::string> names(settings.begin(), settings.end());
  for (const Layer& layer : net.layers) names.insert(layer.op);
  return names;
}

/// `request` for a back end that takes calls; nothing if its model cannot be said in them.
std::optional<Request> with_calls(Request request) {
  try {
    const Net net = read_net(request.model, request.inputs, "the case");
    std::optional<std::string> calls = torch_source(net);
    if (!calls) return std::nullopt;
    request.calls = std::move(*calls);
    request.model = write_net(net);  // so that its initializers are the constants of the calls
    return request;
  } catch (const InputError&) {
    return std::nullopt;
  }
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

BackendSet::BackendSet(const DiffPlan& plan, const std::vector<BackendChoice>& choices, std::stop_token stop)
    : stop_(std::move(stop)),
      has_reference_(plan.backends.find(kReference) != std::string::npos ||
                     std::ranges::any_of(choices, &BackendChoice::is_compiler)),
      thresholds_(plan.thresholds),
      timeout_(plan.case_timeout),
      compile_timeout_(plan.compile_timeout) {
  for (const BackendChoice& choice : choices) remotes_.emplace_back(choice, stop_);
}

bool BackendSet::has_only_compilers() const {
  return std::ranges::all_of(remotes_, [](const Remote& remote) { return remote.choice.is_compiler; });
}

void BackendSet::enable_fallback() {
  fallback_ = [this](const Net& net) -> std::optional<std::vector<Tensor>> {
    stand_in_.ask({write_net(net, {}, /*typed=*/false), Mode::kOutputs, net.inputs, {}, timeout_});
    Reply reply = stand_in_.await(timeout_);
    return reply.status == Status::kAnswered ? std::optional(std::move(reply.tensors)) : std::nullopt;
  };
}

std::vector<Reply> BackendSet::ask(Request request, const Filter& takes_part, double timeout_share) {
  const auto seconds_for = [&](size_t backend) {
    return timeout_share * (choice(backend).is_compiler ? compile_timeout_ : timeout_);
  };
  std::vector<size_t> asked;
  for (size_t backend = 0; backend < size(); ++backend) {
    if (!takes_part(backend)) continue;
    request.seconds = seconds_for(backend);
    const std::optional<Request> translated =
        choice(backend).takes_calls ? with_calls(request) : std::nullopt;
    if (choice(backend).takes_calls && !translated) continue;
    remotes_[backend].ask(translated ? *translated : request);
    asked.push_back(backend);
  }
  std::vector<Reply> replies(size(), {Status::kSkipped});
  for (const size_t backend : asked) replies[backend] = remotes_[backend].await(seconds_for(backend));
  return replies;
}

void BackendSet::spare(size_t backend, const Net& net, const Settings& settings) {
  spared_.emplace(backend, operators_and_settings(net, settings));
}

bool BackendSet::is_spared(size_t backend, const Net& net, const Settings& settings) const {
  return std::ranges::any_of(spared_, [&](const auto& entry) {
    return entry.first == backend &&
           std::ranges::includes(operators_and_settings(net, settings), entry.second);
  });
}

Verdict BackendSet::judge(const Net& net, Mode mode) {
  return judge(net, mode, {}, has_reference_,
               [&](size_t backend) { return !choice(backend).is_compiler && !is_spared(backend, net); });
}

Verdict BackendSet::judge_alone(size_t backend, const Net& net, Mode mode, const Settings& settings,
                                double timeout_share) {
  return judge(
      net, mode, settings, /*with_reference=*/true, [&](size_t other) { return other == backend; },
      timeout_share);
}

Verdict BackendSet::judge(const Net& net, Mode mode, const Settings& settings, bool with_reference,
                          const Filter& takes_part, double timeout_share) {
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
  verdict.is_finite = expected && is_finite_throughout(net, expected->trace);
  const std::vector<Tensor> none;
  std::vector<Reply> replies = ask(
      {.model = write_net(net, expected ? expected->outputs : none),
       .mode = mode,
       .inputs = net.inputs,
       .directions = expected ? expected->directions : none,
       .settings = settings},
      [&](size_t backend) {
        return takes_part(backend) && (verdict.is_finite || !choice(backend).is_engine());
      },
      timeout_share);
  for (Reply& reply : replies) {
    verdict.accepted = verdict.accepted || reply.status == Status::kAnswered;
    if (expected) unflatten(reply.tensors, expected->answer);
  }
  for (size_t backend = 0; backend < size(); ++backend) {
    if (std::optional<Fault> fault = fault_of(backend, replies, with_reference, verdict))
      verdict.faults.emplace_back(std::move(*fault)).settings = settings;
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
