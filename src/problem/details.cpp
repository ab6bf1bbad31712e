#include "problem/details.h"

#include <algorithm>
#include <cmath>

#include "data/sound.h"
#include "harrow/error.h"
#include "problem/binding.h"
#include "problem/table_rows.h"
#include "property/task_property.h"
#include "records/contents.h"
#include "region/distances.h"
#include "region/region.h"
#include "spec/describe.h"
#include "support/input_file.h"
#include "support/unicode.h"

namespace harrow {
namespace {

/// Up to so many inputs, a report can draw a point in its box.
constexpr size_t kFewInputs = 64;

Tensor scalar(const char* name, double value, ElementType type = ElementType::kFloat64) {
  return make_tensor(name, type, {}, {&value, 1});
}

template <typename Values>
Tensor list(const char* name, const Values& values, ElementType type = ElementType::kFloat32) {
  return make_tensor(name, type, {std::ssize(values)}, std::vector<double>(values.begin(), values.end()));
}

bool is_defended(const Model& model, const Plan& plan) {
  return std::ranges::any_of(plan.property.defended, [&](const std::filesystem::path& file) {
    return identify_input(file) == model.networks[0].file.path;
  });
}

bool outlasts_jpeg(const Domain& domain, const Oracle& oracle, std::span<const double> point) {
  try {
    const std::string file = encode_jpeg(domain.grid().nearest_levels(point), domain.frame());
    return oracle.breaks_at(domain.query().spec(),
                            domain.grid().point_of(decode_levels(file, domain.frame(), point.size())));
  } catch (const InputError&) {
    return false;  // the codec or the model has refused it
  }
}

/// All that it takes to draw the inputs.
void add_picture(const Domain& domain, const Frame& frame, std::vector<Tensor>& details) {
  std::vector<double> black;
  std::vector<double> white;
  for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
    black.push_back(domain.palette().value(frame.index(channel, 0, 0), 0));
    white.push_back(domain.palette().value(frame.index(channel, 0, 0), 1));
  }
  Shape sizes = {frame.channels, frame.height, frame.width, frame.channels_last ? 1 : 0};
  if (frame.is_bgr) sizes.push_back(1);
  details.insert(details.end(),
                 {list("frame", sizes, ElementType::kInt64), list("black", black), list("white", white)});
}

/// Of a sample with several inputs, such as an image and its target.
Frame first_picture(const Domain& domain, std::span<const Tensor> inputs, const Plan& plan) {
  const std::optional<Origin>& origin = domain.query().origin();
  const Shape& shape = inputs[0].shape;
  const bool may_be_one = origin && origin->space->is_bounded() && origin->rows == 1 && inputs.size() > 1 &&
                          !is_flat(shape) && plan.region.layout != Layout::kFlat;
  return may_be_one ? frame_of(shape, has_channels_last(shape, plan.region.layout), plan.region.is_bgr)
                    : Frame();
}

void add_box(const Box& box, std::vector<Tensor>& details) {
  std::vector<double> lower;
  std::vector<double> upper;
  for (const Bound& bound : box.exact()) {
    lower.push_back(bound.low == kMissing ? NAN : bound.low);
    upper.push_back(bound.high == kMissing ? NAN : bound.high);
  }
  details.insert(details.end(),
                 {list("lower", lower, ElementType::kFloat64), list("upper", upper, ElementType::kFloat64)});
}

/// `point`, but where an input of no declared type has missed its bounds by rounding, with the bound.
std::vector<double> as_written(const Query& query, std::vector<double> point) {
  if (query.origin() || !query.disjuncts().share_one_box()) return point;
  std::vector<bool> is_typed;
  for (const NetworkDeclaration& network : query.spec().networks) {
    for (const Declaration& input : network.inputs)
      is_typed.insert(is_typed.end(), element_count(input.shape), input.type.has_value());
  }
  for (const Bound& bound : query.spec().formula.bounds) {
    if (bound.low <= bound.high && (is_typed.empty() || !is_typed[bound.input]))
      point[bound.input] = std::clamp(point[bound.input], bound.low, bound.high);
  }
  return point;
}

std::vector<Tensor> details_of_text(const Domain& domain, std::span<const double> point) {
  const std::vector<double> original = domain.original();
  return {scalar("edits", domain.host_ball(original).distance_to(point)),
          table_of_texts(text_at(original), text_at(point))};
}

void add_explanation(const TaskProperty& task, const TaskTerms& terms, const Domain& domain,
                     Finding& finding) {
  const std::shared_ptr<const std::vector<Tensor>>& before = domain.query().origin().value().outputs;
  const size_t count = before ? before->size() : 1;
  Explanation explanation = task.explain({terms, before ? *before : std::span<const Tensor>(),
                                          std::span(finding.outputs).first(count), domain.frame()});
  finding.answer = std::move(explanation.answer);
  if (!explanation.facts.is_null()) finding.details.push_back(json_detail("task", explanation.facts));
  std::ranges::move(explanation.details, std::back_inserter(finding.details));
}

std::vector<Tensor> details_of(const Domain& domain, const Oracle& oracle, std::span<const Tensor> inputs,
                               const Transform& transform, const Plan& plan) {
  const std::vector<double> point = point_of(inputs);
  if (domain.is_text()) return details_of_text(domain, point);
  const std::vector<double> reference = domain.original(domain.moves_box() ? transform : Transform{});
  const std::vector<double> shades = domain.palette().shades(point);
  const std::vector<double> before = domain.palette().shades(reference);
  Distances distances = distances_between(shades, before);
  if (oracle.model().forest && !domain.on_grid()) {  // the least change can cross a threshold
    distances.changed = 0;
    for (size_t i = 0; i < point.size(); ++i)
      distances.changed += point[i] != nearest_value(oracle.model().input_types[i], reference[i]) ? 1 : 0;
  }
  std::vector<double> original = domain.original();
  std::ranges::replace(original, kMissing, double{NAN});
  std::vector<Tensor> details = {
      list("original", original),
      scalar("linf", distances.linf * domain.palette().range()),
      scalar("l2", distances.l2 * domain.palette().range()),
      scalar("changed", static_cast<double>(distances.changed), ElementType::kInt64),
      scalar("l1", distances.l1 * domain.palette().range()),
      scalar("defended", is_defended(oracle.model(), plan) ? 1 : 0, ElementType::kUint8)};
  if (const Norm norm = plan.stop.shrinking ? plan.stop.shrinking->norm : plan.region.norm;
      !is_stepped(norm)) {
    const double size = domain.ball_around(reference, *domain.hull(), norm, 0).distance_to(point);
    details.push_back(scalar(std::string(region_of(norm).name()).c_str(), size));
  }
  if (std::optional<Tensor> table = table_of(domain.query(), oracle.model(), point))
    details.push_back(std::move(*table));
  if (const std::vector<double> written = as_written(domain.query(), point); written != point)
    details.push_back(list("written", written, ElementType::kFloat64));
  if (domain.is_sound()) {
    const Origin& origin = domain.query().origin().value();
    details.push_back(scalar("snr", signal_to_noise(origin.sample, point)));
    details.push_back(scalar("sample_rate", static_cast<double>(origin.sample_rate), ElementType::kInt64));
  }
  if (!domain.is_picture()) {
    if (point.size() <= kFewInputs) add_box(*domain.query().hull(), details);
    if (const Frame first = first_picture(domain, inputs, plan); first.is_image())
      add_picture(domain, first, details);
    return details;
  }
  details.push_back(scalar("psnr", distances.psnr));
  details.push_back(scalar("ssim", ssim(shades, before, domain.frame())));
  // An easy row of a detector or a segmenter takes three passes, to which that replay would add a fourth.
  const PropertyTerms* terms = domain.query().origin() ? domain.query().origin()->terms.get() : nullptr;
  const bool is_dear = terms != nullptr && task_of(*terms)->sees_whole_images();
  if (domain.on_grid() && !is_dear)
    details.push_back(scalar("jpeg", outlasts_jpeg(domain, oracle, point) ? 1 : 0, ElementType::kUint8));
  add_picture(domain, domain.frame(), details);
  if (domain.limits().free().empty()) return details;
  std::vector<double> residual = domain.original(transform);
  std::ranges::transform(point, residual, residual.begin(), std::minus());
  details.insert(details.end(), {list("transform", transform.amounts), list("residual", residual)});
  return details;
}

}  // namespace

void complete(Finding& finding, Oracle::Replay replay, const Domain& domain, const Oracle& oracle,
              const Transform& transform, const Plan& plan) {
  const Query& query = domain.query();
  const std::vector<double> inputs = point_of(finding.inputs);
  const std::vector<double> outputs = flatten(replay.outputs);
  const std::vector<double> ranking = replay.ranking();
  finding.outputs = std::move(replay.outputs);
  const PropertyTerms* terms = query.origin() ? query.origin()->terms.get() : nullptr;
  if (query.spec().networks.empty() && terms == nullptr)
    oracle.members()[0]->add_later_outputs(finding.inputs, finding.outputs);
  finding.margin = replay.judgement.margin;
  finding.declarations = declarations_of(query.spec());
  finding.details = details_of(domain, oracle, finding.inputs, transform, plan);
  finding.epsilon = domain.least_radius(inputs, transform, plan.region.radii);
  if (finding.kind == kNonfinite) return;
  if (terms != nullptr) {
    add_explanation(*task_of(*terms), terms->of_task, domain, finding);
  } else if (query.kept_class() != kNoLabel) {
    finding.predicted = best_rival(std::span(ranking).first(query.spec().outputs), query.kept_class());
  } else {
    const Valuation values{inputs, outputs, oracle.model().input_types};
    finding.answer = describe(query.spec(), query.disjuncts().nearest(values), values);
  }
}

Disjunct disjunct_of(const Finding& finding, const Query& query) {
  const auto target = std::ranges::find(query.targets(), finding.target);
  if (target != query.targets().end()) return query.disjuncts().at(target - query.targets().begin());
  return query.disjuncts().nearest({point_of(finding.inputs), flatten(finding.outputs)});
}

Transform transform_of(const Finding& finding) {
  Transform transform;
  const std::vector<double> amounts = detail(finding, "transform");
  if (amounts.size() == transform.amounts.size()) std::ranges::copy(amounts, transform.amounts.begin());
  return transform;
}

}  // namespace harrow
