#include "engine/simd/stage.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "model/indices.h"
#include "support/overloaded.h"

namespace harrow::simd {
namespace {

/// Would fill `stage` with the slots that lie `offset` on.
Mix copy_into(const Stage& stage, int offset) {
  return {stage.first,
          {run_of(1, stage.count), run_of(stage.first + offset, stage.count)},
          std::vector(stage.count, 1.0F)};
}

class Differentiator {
 public:
  Differentiator(std::vector<Stage>& stages, Program& program)
      : stages_(stages),
        extra_slots_(program.extra_slots),
        offset_(program.slots),
        lanes_(program.lanes),
        written_(stages.size(), false),
        last_writers_(stages.size()) {}

  std::vector<Instruction> run(size_t output) && {
    for (Stage& stage : stages_) stage.rectifier.offset = offset_;
    written_[output] = true;
    for (size_t index = output; index > 0; --index) {
      if (!written_[index]) continue;
      if (stages_[index].is_rectified()) mask(index);
      reverse(stages_[index]);
    }
    prepare_to_add(0);
    gate_pools();
    return std::move(backward_);
  }

 private:
  /// Has the instructions that complete a stage's gradient apply its ReLU's slope, if they can. The slopes
  /// wait in the gradient's own slots, unless something else writes those first.
  void mask(size_t index) {
    Stage& stage = stages_[index];
    const std::vector<size_t>& writers = last_writers_[index];
    if (writers.empty() || write_of(backward_[writers[0]])->accumulate) {
      stage.rectifier.offset = 2 * offset_ + extra_slots_ - stage.first;
      extra_slots_ += stage.count;
    }
    const Rectifier from_gradient{stage.rectifier.kink, stage.rectifier.offset - offset_};
    if (writers.empty()) backward_.emplace_back(Mask{stage.first + offset_, stage.count, from_gradient});
    for (const size_t writer : writers) {
      Write& write = *write_of(backward_[writer]);
      write.mask = true;
      write.rectifier = from_gradient;
      if (auto* product = std::get_if<Product>(&backward_[writer])) product->gate = from_gradient.offset;
    }
  }

  /// A pooled value needs no gradient if no ReLU in its window has a slope.
  void gate_pools() {
    std::vector<Instruction> gates;
    for (const Instruction& instruction : backward_) {
      const auto* unpool = std::get_if<Unpool>(&instruction);
      if (unpool == nullptr || !unpool->write.mask) continue;
      const size_t index = stage_holding(stages_, unpool->of.target);
      Gate gate{2 * offset_ + extra_slots_, unpool->of.rows};
      for (int& slot : gate.rows.sources) slot += offset_ + unpool->write.rectifier.offset;
      for (const size_t writer : last_writers_[index]) {
        if (auto* product = std::get_if<Product>(&backward_[writer]))
          product->gate = gate.target - offset_ - stages_[index].first;
      }
      extra_slots_ += gate.rows.size();
      gates.emplace_back(std::move(gate));
    }
    backward_.insert(backward_.begin(), gates.begin(), gates.end());
  }

  void reverse(const Stage& stage) {
    std::visit(Overloaded{
                   [&](const Product& product) {
                     if (product.write.addend != 0) reverse_mix(copy_into(stage, product.write.addend));
                     reverse_products(stage.plans);
                   },
                   [&](const MatrixProduct& product) { reverse_matrices(product); },
                   [&](const Mix& mix) { reverse_mix(mix); },
                   [&](const Maximum& maximum) { reverse_maximum(maximum); },
                   [&](const Pairwise& pairwise) { add_gradient(pairwise, pairwise.rows.sources); },
                   [&](const Lookup& lookup) { reverse_lookup(lookup); },
                   [&]<typename Function>(const Map<Function>& map) { add_gradient(map, {map.source}); },
                   [](const auto&) {},  // a Rank has no slope, and backward instructions are in no stage
               },
               stage.instructions.front());
  }

  /// Together the plans write every slot of the stage that they read.
  void reverse_products(const std::vector<LayerPlan>& plans) {
    const size_t index = stage_holding(stages_, plans[0].sources[0]);
    const bool accumulate = claim(index);
    for (const LayerPlan& plan : plans) {
      Product product = make_product(plan.transposed(offset_), nullptr, lanes_);
      product.write.accumulate = accumulate;
      last_writers_[index].push_back(backward_.size());
      backward_.emplace_back(std::move(product));
    }
  }

  void reverse_maximum(const Maximum& maximum) {
    std::vector<int> sources = maximum.rows.sources;
    std::ranges::sort(sources);
    if (sources.empty()) return;
    const size_t index = stage_holding(stages_, sources[0]);
    if (sources != run_of(stages_[index].first, stages_[index].count)) return add_gradient(maximum, sources);
    const bool accumulate = claim(index);
    last_writers_[index].push_back(backward_.size());
    backward_.emplace_back(Unpool{maximum, {accumulate}});
  }

  void reverse_lookup(const Lookup& lookup) {
    std::vector<int> sources = lookup.tables;
    if (lookup.kink != kNoKink) sources.insert(sources.end(), lookup.indices.begin(), lookup.indices.end());
    if (!sources.empty()) add_gradient(lookup, sources);
  }

  void reverse_matrices(const MatrixProduct& product) {
    for (const std::vector<int>* factor : {&product.left, &product.right}) {
      for (const int source : *factor) prepare_to_add(stage_holding(stages_, source));
    }
    const auto gradients = [&](std::vector<int> slots) {
      for (int& slot : slots) slot += offset_;
      return slots;
    };
    const auto& [rows, depth, columns, left, right, targets, accumulate] = product;
    backward_.emplace_back(MatrixProduct{rows, columns, depth, gradients(targets),
                                         transpose_each(right, columns, depth), gradients(left), true});
    backward_.emplace_back(MatrixProduct{columns, rows, depth,
                                         gradients(transpose_each(targets, rows, columns)),
                                         transpose_each(left, rows, depth), gradients(right), true});
  }

  /// One transposed Mix for each stage that `mix` reads.
  void reverse_mix(const Mix& mix) {
    struct Entry {
      int source;
      int target;
      float weight;
    };
    std::map<size_t, std::vector<Entry>> by_stage;
    for (int row = 0; row < mix.rows.size(); ++row) {
      for (int at = mix.rows.begin(row); at < mix.rows.ends[row]; ++at) {
        const int source = mix.rows.sources[at];
        by_stage[stage_holding(stages_, source)].push_back({source, mix.target + row, mix.weights[at]});
      }
    }
    for (auto& [index, entries] : by_stage) {
      const Stage& stage = stages_[index];
      std::ranges::stable_sort(entries, {}, &Entry::source);
      Mix back{.target = stage.first + offset_,
               .bias = std::vector<float>(stage.count, 0),
               .write = {claim(index)}};
      auto entry = entries.begin();
      for (int slot = stage.first; slot < stage.first + stage.count; ++slot) {
        for (; entry != entries.end() && entry->source == slot; ++entry) {
          back.rows.sources.push_back(entry->target + offset_);
          back.weights.push_back(entry->weight);
        }
        back.rows.end_row();
      }
      last_writers_[index].push_back(backward_.size());
      backward_.emplace_back(std::move(back));
    }
  }

  template <typename Forward>
  void add_gradient(const Forward& forward, const std::vector<int>& sources) {
    for (const int source : sources) prepare_to_add(stage_holding(stages_, source));
    backward_.emplace_back(Gradient<Forward>{forward});
  }

  void prepare_to_add(size_t index) {
    if (!claim(index)) backward_.emplace_back(Clear{stages_[index].first + offset_, stages_[index].count});
  }

  /// Notes that a stage's gradient is about to be written, and says whether it already holds something.
  bool claim(size_t index) {
    const bool before = written_[index];
    written_[index] = true;
    last_writers_[index].clear();
    return before;
  }

  std::vector<Stage>& stages_;
  int& extra_slots_;
  int offset_;
  int lanes_;
  std::vector<bool> written_;
  /// By stage: the instructions with a Write that last wrote all of its gradient. Empty if it was something
  /// else.
  std::vector<std::vector<size_t>> last_writers_;
  std::vector<Instruction> backward_;
};

}  // namespace

Write* write_of(Instruction& instruction) {
  if (auto* product = std::get_if<Product>(&instruction)) return &product->write;
  if (auto* unpool = std::get_if<Unpool>(&instruction)) return &unpool->write;
  auto* mix = std::get_if<Mix>(&instruction);
  return mix == nullptr ? nullptr : &mix->write;
}

std::vector<int> run_of(int first, int count) {
  std::vector<int> slots(count);
  std::iota(slots.begin(), slots.end(), first);
  return slots;
}

std::vector<int> transpose_each(const std::vector<int>& matrices, int rows, int columns) {
  const Shape shape{std::ssize(matrices) / rows / columns, rows, columns};
  return take(matrices, transpose_indices(shape, Shape{0, 2, 1}));
}

size_t stage_holding(const std::vector<Stage>& stages, int slot) {
  return static_cast<size_t>(std::ranges::upper_bound(stages, slot, {}, &Stage::first) - stages.begin()) - 1;
}

std::vector<Instruction> differentiate(std::vector<Stage>& stages, size_t output, Program& program) {
  return Differentiator(stages, program).run(output);
}

}  // namespace harrow::simd
