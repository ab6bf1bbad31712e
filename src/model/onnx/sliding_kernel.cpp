#include "model/onnx/sliding_kernel.h"

#include <algorithm>

#include "support/limits.h"

namespace harrow {
namespace {

void fit(const Call& call, Slide& slide) {
  if (const std::string mode = call.text("auto_pad", "NOTSET"); mode.starts_with("SAME")) {
    // ONNX Runtime pads a pool as if it had no dilation.
    const std::int64_t total = ((slide.input + slide.stride - 1) / slide.stride - 1) * slide.stride +
                               (call.has_input(1) ? slide.extent() : slide.kernel) - slide.input;
    require(total >= -1 || slide.extent() == 1, "automatic padding with a stride longer than the kernel");
    slide.before = std::max<std::int64_t>(mode == "SAME_UPPER" ? total : total + 1, 0) / 2;
    slide.after = std::max<std::int64_t>(total, 0) - slide.before;
  } else if (mode == "VALID") {
    slide.before = slide.after = 0;
  }
  const std::int64_t travel = slide.input + slide.before + slide.after - slide.extent();
  require(travel >= 0, "the kernel is larger than its input");
  // Rounding up adds a window that hangs over the end, but the last one may then not start in the padding.
  const bool rounds_up = call.integer("ceil_mode", 0) != 0;
  const std::int64_t last = (travel + (rounds_up ? slide.stride - 1 : 0)) / slide.stride;
  slide.output = last + (rounds_up && last * slide.stride >= slide.input + slide.before ? 0 : 1);
}

Window::Pair as_pair(const Shape& sizes, std::int64_t missing) {
  return {sizes.size() == 2 ? sizes[0] : missing, sizes.back()};
}

}  // namespace

Shape SlidingKernel::each(std::int64_t Slide::* member) const {
  Shape sizes;
  for (const Slide& slide : slides) sizes.push_back(slide.*member);
  return sizes;
}

Window SlidingKernel::window() const {
  return {as_pair(each(&Slide::kernel), 1), as_pair(each(&Slide::stride), 1),
          as_pair(each(&Slide::dilation), 1), as_pair(each(&Slide::before), 0)};
}

Formula SlidingKernel::apply(Operation operation, const Formula& x, std::int64_t channels) const {
  const Window::Pair input = as_pair(each(&Slide::input), 1);
  const Window::Pair output = as_pair(each(&Slide::output), 1);
  const Value result =
      x.build().emit(std::move(operation), {x.reshape({x->shape[0], x->shape[1], input[0], input[1]})},
                     {x->shape[0], channels, output[0], output[1]});
  return x.with(result).reshape(joined({x->shape[0], channels}, each(&Slide::output)));
}

Formula SlidingKernel::patches(const Formula& x, float fill) const {
  AxisLists picks = whole_axes(part_of(x->shape, 0, 2));
  Shape split = part_of(x->shape, 0, 2);
  for (const Slide& slide : slides) {
    x.build().reserve({slide.output, slide.kernel});
    Integers& sources = picks.emplace_back(sequence(slide.output * slide.kernel));
    for (std::int64_t& at : sources) at = slide.source(at / slide.kernel, at % slide.kernel);
    std::ranges::replace_if(sources, [&](std::int64_t at) { return at >= slide.input; }, -1);
    split = joined(split, {slide.output, slide.kernel});
  }
  const Integers order =
      joined(joined({0, 1}, sequence(std::ssize(slides), 2, 2)), sequence(std::ssize(slides), 3, 2));
  return x.with(x.build().pick(x, picks, Value::scalar(fill)))
      .reshape(split)
      .transpose(order)
      .reshape({x->shape[0], x->shape[1], element_count(each(&Slide::output)),
                element_count(each(&Slide::kernel))});
}

SlidingKernel read_sliding(const Call& call, const Integers& kernel) {
  const Value& x = call.input(0);
  require(x.rank() > 2 && x.size() > 0, "an input without spatial axes");
  const size_t axes = x.shape.size() - 2;
  const auto checked = [&](const Integers& values, size_t count, std::int64_t least) {
    const auto in_range = [&](std::int64_t value) { return value >= least && value <= limits::kVariables; };
    require(values.size() == count && std::ranges::all_of(values, in_range), "{} does not describe a window",
            to_string(values));
    return values;
  };
  const Integers sizes = checked(kernel, axes, 1);
  const Integers strides = checked(call.integers("strides", Integers(axes, 1)), axes, 1);
  const Integers dilations = checked(call.integers("dilations", Integers(axes, 1)), axes, 1);
  const Integers pads = checked(call.integers("pads", Integers(2 * axes, 0)), 2 * axes, 0);
  SlidingKernel sliding;
  for (size_t i = 0; i < axes; ++i)
    sliding.slides.push_back({x.shape[2 + i], sizes[i], strides[i], dilations[i], pads[i], pads[axes + i]});
  return sliding;
}

SlidingKernel plan_sliding(const Call& call, const Integers& kernel) {
  SlidingKernel sliding = read_sliding(call, kernel);
  for (Slide& slide : sliding.slides) fit(call, slide);
  return sliding;
}

}  // namespace harrow
