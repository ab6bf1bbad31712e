#include "engine/simd/channels/onednn.h"

#include <oneapi/dnnl/dnnl_threadpool.h>

#include <oneapi/dnnl/dnnl.hpp>

#include "engine/simd/pages.h"

namespace harrow::simd::channels {
namespace {

using Layout = dnnl::memory::desc;
using Type = dnnl::memory::data_type;
using Format = dnnl::memory::format_tag;

/// Its primitives are planned for one thread.
const dnnl::engine& cpu() {
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  dnnl_threadpool_interop_set_max_concurrency(1);
  return *engine;
}

dnnl::primitive_attr with_own_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

const dnnl::stream& own_stream() {
  thread_local const dnnl::stream stream(cpu());
  return stream;
}

dnnl::memory memory_at(const Layout& layout, const void* data) {
  return {layout, cpu(), const_cast<void*>(data)};  // the interface has no const
}

/// A primitive with a source, weights and a target.
struct Primitive {
  explicit Primitive(const dnnl::primitive_desc& description)
      : code(description),
        source(description.src_desc()),
        weights(description.weights_desc()),
        target(description.dst_desc()),
        scratch(description.scratchpad_desc()) {}

  void run(const void* from, const void* by, void* to) const {
    thread_local Pages room;
    const std::array memories = {memory_at(source, from), memory_at(weights, by), memory_at(target, to),
                                 memory_at(scratch, room.at_least<std::byte>(scratch.get_size()))};
    const std::array<dnnl_exec_arg_t, 4> arguments = {{{DNNL_ARG_SRC, memories[0].get()},
                                                       {DNNL_ARG_WEIGHTS, memories[1].get()},
                                                       {DNNL_ARG_DST, memories[2].get()},
                                                       {DNNL_ARG_SCRATCHPAD, memories[3].get()}}};
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(code.get(), own_stream().get(), arguments.size(), arguments.data()),
        "oneDNN could not run a product");
  }

  dnnl::primitive code;
  Layout source, weights, target, scratch;
};

Layout layout_of(const Convolution& layer, const Filter& filter) {
  const auto [height, width] = layer.window.kernel;
  const std::int64_t taps = height * width;
  const std::int64_t outputs = layer.width / layer.groups;
  const std::int64_t inputs = layer.depth / layer.groups;
  dnnl::memory::dims sizes = {layer.groups, outputs, inputs, height, width};
  dnnl::memory::dims strides = {outputs * inputs * taps, filter.has_outputs_first ? inputs * taps : taps,
                                filter.has_outputs_first ? taps : outputs * taps, width, 1};
  if (layer.groups == 1) {
    sizes.erase(sizes.begin());
    strides.erase(strides.begin());
  }
  return {sizes, Type::f32, strides};
}

dnnl::convolution_forward::primitive_desc describe(const Convolution& layer, const Layout& weights,
                                                   bool rounds) {
  const Window& window = layer.window;
  return {cpu(),
          dnnl::prop_kind::forward_inference,
          dnnl::algorithm::convolution_direct,
          {{1, layer.depth, layer.reach(0), layer.reach(1)}, rounds ? Type::u8 : Type::f32, Format::nhwc},
          {weights.get_dims(), rounds ? Type::s8 : Type::f32, Format::any},
          {{1, layer.width, layer.output[0], layer.output[1]}, rounds ? Type::s32 : Type::f32, Format::nhwc},
          {window.stride[0], window.stride[1]},
          {window.dilation[0] - 1, window.dilation[1] - 1},
          {0, 0},
          {0, 0},
          with_own_scratch()};
}

Layout layout_of(const Matrix& matrix) {
  return {
      {matrix.rows, matrix.columns}, Type::f32, dnnl::memory::dims{matrix.row_stride, matrix.column_stride}};
}

}  // namespace

const Processor& Processor::here() {
  static const Processor processor = []() -> Processor {
    const auto has = [all = static_cast<int>(dnnl::get_effective_cpu_isa())](dnnl::cpu_isa part) {
      return (all & static_cast<int>(part)) == static_cast<int>(part);
    };
    using enum dnnl::cpu_isa;
    const int floats = has(avx512_core) ? 16 : (has(avx2) ? 8 : 4);
    if (has(avx512_core_vnni) || has(avx2_vnni)) return {floats, has(avx512_core_amx) ? 8 : 4, 127};
    return {floats, has(avx2) ? 2 : 1, 63};
  }();
  return processor;
}

struct Convolver::State {
  Primitive primitive;
  Pages weights;
};

Convolver::Convolver(const Convolution& convolution, const Filter& filter, std::span<const float> scales) {
  const Layout plain = layout_of(convolution, filter);
  auto state = std::make_shared<State>(Primitive(describe(convolution, plain, !scales.empty())));
  const Layout& packed = state->primitive.weights;
  std::unordered_map<int, dnnl::memory> arguments = {
      {DNNL_ARG_FROM, memory_at(plain, filter.weights->data())},
      {DNNL_ARG_TO, memory_at(packed, state->weights.at_least<std::byte>(packed.get_size()))}};
  dnnl::primitive_attr attributes;
  if (!scales.empty()) {
    attributes.set_scales_mask(DNNL_ARG_SRC, convolution.groups == 1 ? 0b1 : 0b11);
    arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] =
        memory_at({{std::ssize(scales)}, Type::f32, Format::a}, scales.data());
  }
  dnnl::reorder({cpu(), plain, cpu(), packed, attributes}).execute(own_stream(), arguments);
  state_ = std::move(state);
}

void Convolver::operator()(const void* source, void* target) const {
  state_->primitive.run(source, state_->weights.data(), target);
}

struct Multiplier::State {
  Primitive primitive;
};

Multiplier::Multiplier(const Matrix& left, const Matrix& right, const Matrix& result, bool accumulates) {
  dnnl::primitive_attr attributes = with_own_scratch();
  dnnl::post_ops finish;
  if (accumulates) finish.append_sum();
  attributes.set_post_ops(finish);
  state_ = std::make_shared<State>(Primitive(
      dnnl::matmul::primitive_desc(cpu(), layout_of(left), layout_of(right), layout_of(result), attributes)));
}

void Multiplier::operator()(const float* left, const float* right, float* result) const {
  state_->primitive.run(left, right, result);
}

}  // namespace harrow::simd::channels
