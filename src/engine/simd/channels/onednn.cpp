#include "engine/simd/channels/onednn.h"

#include <oneapi/dnnl/dnnl_threadpool.h>

#include <atomic>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>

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
        scratch(description.scratchpad_desc()),
        scratch_bytes(scratch.get_size()) {}

  void run(const void* from, const void* by, void* to) const {
    thread_local Pages room;
    const Memories& memories = own_memories();
    const std::array<const void*, 4> places = {from, by, to, room.at_least<std::byte>(scratch_bytes)};
    for (size_t i = 0; i < places.size(); ++i) memories[i].set_data_handle(const_cast<void*>(places[i]));
    const std::array<dnnl_exec_arg_t, 4> arguments = {{{DNNL_ARG_SRC, memories[0].get()},
                                                       {DNNL_ARG_WEIGHTS, memories[1].get()},
                                                       {DNNL_ARG_DST, memories[2].get()},
                                                       {DNNL_ARG_SCRATCHPAD, memories[3].get()}}};
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(code.get(), own_stream().get(), arguments.size(), arguments.data()),
        "oneDNN could not run a product");
  }

  using Memories = std::array<dnnl::memory, 4>;

  /// Making them takes longer than a thin layer's product, and threads cannot share them.
  [[nodiscard]] const Memories& own_memories() const {
    constexpr size_t kMostKept = 4096;
    thread_local std::unordered_map<std::uint64_t, Memories> kept;
    if (const auto found = kept.find(number); found != kept.end()) return found->second;
    if (kept.size() == kMostKept) kept.clear();
    return kept[number] = {memory_at(source, nullptr), memory_at(weights, nullptr),
                           memory_at(target, nullptr), memory_at(scratch, nullptr)};
  }

  static inline std::atomic<std::uint64_t> count = 0;

  dnnl::primitive code;
  Layout source, weights, target, scratch;
  size_t scratch_bytes;
  std::uint64_t number = count++;
};

Layout layout_of(const Convolution& layer, const Filter& filter, Type type) {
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
  return {sizes, type, strides};
}

dnnl::convolution_forward::primitive_desc describe(const Convolution& layer, const Layout& weights) {
  const bool rounds = weights.get_data_type() == Type::s8;
  const Window& window = layer.window;
  return {cpu(),
          dnnl::prop_kind::forward_inference,
          dnnl::algorithm::convolution_direct,
          {{1, layer.depth, layer.reach(0), layer.reach(1)}, rounds ? Type::u8 : Type::f32, Format::nhwc},
          {weights.get_dims(), weights.get_data_type(), Format::any},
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

Convolver::Convolver(const Convolution& convolution, const Filter& filter, const std::uint8_t* bytes) {
  const Layout plain = layout_of(convolution, filter, bytes == nullptr ? Type::f32 : Type::s8);
  auto state = std::make_shared<State>(Primitive(describe(convolution, plain)));
  const Layout& packed = state->primitive.weights;
  dnnl::memory from = bytes == nullptr ? memory_at(plain, filter.weights->data()) : memory_at(plain, bytes);
  dnnl::memory to = memory_at(packed, state->weights.at_least<std::byte>(packed.get_size()));
  dnnl::reorder(from, to).execute(own_stream(), from, to);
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
