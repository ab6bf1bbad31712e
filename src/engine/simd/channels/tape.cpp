#include "engine/simd/channels/tape.h"

#include <ranges>

namespace harrow::simd::channels {

View Tape::allocate(const Shape& shape, const Order& order) {
  program_.buffers.push_back({element_count(shape)});
  return View::dense(static_cast<int>(program_.buffers.size()) - 1, shape, order);
}

View Tape::keep(const Shape& shape) {
  const View view = allocate(shape, row_major(shape.size()));
  program_.buffers.back().is_kept = true;
  return view;
}

View Tape::constant(Floats values, const Shape& shape) {
  const View view = allocate(shape, row_major(shape.size()));
  program_.buffers.back().values = std::move(values);
  return view;
}

Step& Tape::append(std::unique_ptr<Step> step) {
  if (chains_->empty() || (purpose_ == Observation::kNone && !chains_->back().takes(*step)))
    chains_->emplace_back();
  return *chains_->back().links.emplace_back(std::move(step), purpose_).step;
}

void Tape::map(Formula formula, std::vector<View> sources, const Claim& target, int kink) {
  emit<Map>(formula, std::move(sources), target.view, target.accumulates, kink);
}

void Tape::clear(const View& view) {
  map(Formula::kCopy, {constant(share({0}), Shape(view.shape.size(), 1)).broadcast(view.shape)},
      {view, false});
}

void Tape::observe(Observation purpose, const std::function<void()>& write) {
  purpose_ = purpose;
  write();
  purpose_ = Observation::kNone;
}

void Tape::copy(const View& source, const View& target) {
  map(Formula::kCopy, {source}, {target, false});
  differentiate(target, [=, this](const View& gradient) { pass_back(source, Formula::kCopy, {gradient}); });
}

View Tape::arranged(const View& view, const Order& order) {
  if (view.lies_in(order)) return view;
  const View target = allocate(view.shape, order);
  copy(view, target);
  return target;
}

void Tape::differentiate(const View& result, Rule rule) {
  rules_.emplace_back(result, std::move(rule));
}

Tape::Claim Tape::claim(const View& view) {
  const std::int64_t size = program_.buffers[view.buffer].size;
  const auto [entry, is_new] = gradients_.try_emplace(view.buffer);
  const bool fills = is_new && view.size() == size && view.is_dense();
  if (is_new) {
    const View whole = allocate({size}, {0});
    entry->second = whole.buffer;
    if (!fills) clear(whole);
  }
  return {{entry->second, view.offset, view.shape, view.strides}, !fills};
}

View Tape::claim_to_add(const View& view) {
  const Claim target = claim(view);
  if (!target.accumulates) clear(target.view);
  return target.view;
}

void Tape::pass_back(const View& view, Formula formula, std::vector<View> sources, int kink) {
  if (!is_constant(view)) map(formula, std::move(sources), claim(view), kink);
}

Program Tape::finish(const View& inputs, const View& outputs) && {
  chains_ = &program_.backward;
  program_.inputs = inputs.buffer;
  program_.outputs = outputs.buffer;
  program_.output_weights = gradients_[outputs.buffer] = keep(outputs.shape).buffer;
  for (const auto& [result, rule] : std::views::reverse(rules_)) {
    if (const auto known = gradients_.find(result.buffer); known != gradients_.end())
      rule({known->second, result.offset, result.shape, result.strides});
  }
  program_.gradients = claim_to_add(inputs).buffer;
  program_.buffers[program_.gradients].is_kept = true;
  plan_memory(program_);
  return std::move(program_);
}

}  // namespace harrow::simd::channels
