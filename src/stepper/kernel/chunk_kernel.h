#pragma once

#include "stepper/kernel/lane_step.h"

namespace harrow::kernel {

/// One thread's part in one block's chunk. `Block` has the thread's number, the count of all, and sync(),
/// which waits for all. On a GPU those are CUDA's, and on the host threads stand in.
template <typename Block>
class ChunkRunner {
 public:
  /// `index` counts the job's own blocks.
  ChunkRunner(const Block& block, float* shared, const Job& job, int index)
      : block_(block),
        shared_(shared),
        layout_(*reinterpret_cast<const Layout*>(shared)),
        job_(job),
        index_(index),
        lanes_(freestanding::min(job.layout->lanes, job.lanes - index * job.layout->lanes)) {}

  void run() const {
    load();
    for (int step = 0; step < job_.steps; ++step) {
      const bool last = step + 1 == job_.steps;
      each(lanes_, [&](int lane) { lane_step(lane).move(); });
      block_.sync();
      forward(last);
      const int layers = layout_.layer_count;
      each(lanes_, [&](int lane) { lane_step(lane).judge(buffer(layers - 1), buffer(layers), last); });
      if (!job_.gradients) continue;
      block_.sync();
      backward();
      each(lanes_, [&](int lane) { lane_step(lane).add_momentum(buffer(0)); });
    }
    block_.sync();
    float* records = own_records(layout_);
    each(lanes_ * layout_.record_floats, [&](int i) { records[i] = shared_[layout_.records + i]; });
  }

 private:
  /// A thread gets the same numbers each time, so the phases of one lane need no sync() between them.
  template <typename Task>
  void each(int count, const Task& task) const {
    for (int i = block_.thread(); i < count; i += block_.threads()) task(i);
  }

  [[nodiscard]] LaneStep lane_step(int lane) const { return {job_, shared_, layout_, lane}; }
  /// The one that holds a layer's values, and later the gradient of those below it.
  [[nodiscard]] int buffer(int layer) const { return layout_.buffers[layer & 1]; }
  [[nodiscard]] float* own_records(const Layout& layout) const {
    return job_.records + static_cast<long>(index_) * layout.lanes * layout.record_floats;
  }

  void load() const {
    const Layout& layout = *job_.layout;
    if (block_.thread() == 0) *reinterpret_cast<Layout*>(shared_) = layout;
    const auto* weights = reinterpret_cast<const Quad*>(job_.layout + 1);
    each((layout.points - layout.weights) / kQuad,
         [&](int i) { reinterpret_cast<Quad*>(shared_ + layout.weights)[i] = weights[i]; });
    each(layout.records - layout.points, [&](int i) { shared_[layout.points + i] = 0; });  // for spare lanes
    const float* records = own_records(layout);
    each(lanes_ * layout.record_floats, [&](int i) { shared_[layout.records + i] = records[i]; });
    block_.sync();
  }

  void forward(bool last) const {
    for (int index = 0; index < layout_.layer_count; ++index) {
      const Layer layer = layout_.layers[index];
      const int from = index == 0 ? layout_.points : buffer(index - 1);
      each(quads_in(layer.width) * quads_in(layout_.lanes),
           [&](int task) { forward_task(shared_, layout_, layer, from, buffer(index), task); });
      block_.sync();
      if (last) each(layer.width, [&](int neuron) { note_firing(buffer(index), layer, neuron); });
    }
  }

  void note_firing(int values, const Layer& layer, int neuron) const {
    int first = -1;
    for (int lane = lanes_ - 1; lane >= 0; --lane) {
      if (shared_[values + neuron * layout_.lanes + lane] > job_.threshold &&
          Record(shared_ + layout_.records, lane, layout_).episode().is_observed != 0)
        first = index_ * layout_.lanes + lane;
    }
    job_.firings[index_ * layout_.neurons + layer.first_neuron + neuron] = first;
  }

  void backward() const {
    for (int index = layout_.layer_count - 1; index >= 0; --index) {
      const Layer layer = layout_.layers[index];
      const int slopes = index == 0 ? -1 : layout_.layers[index - 1].slopes;
      each(quads_in(layer.depth) * quads_in(layout_.lanes), [&](int task) {
        backward_task(shared_, layout_, layer, slopes, buffer(index + 1), buffer(index), task);
      });
      block_.sync();
    }
  }

  const Block& block_;
  float* shared_;
  const Layout& layout_;  // valid after load()
  const Job& job_;
  int index_;
  int lanes_;  // those in use
};

/// `index` counts the blocks of all jobs. `shared` has room for its job's Layout::end.
template <typename Block>
void run_block(const Block& block, float* shared, const Jobs& jobs, int index) {
  int job = 0;
  for (; index >= jobs.all[job].blocks; ++job) index -= jobs.all[job].blocks;
  ChunkRunner<Block>(block, shared, jobs.all[job], index).run();
}

}  // namespace harrow::kernel
