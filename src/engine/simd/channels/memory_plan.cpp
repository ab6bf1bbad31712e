#include <algorithm>
#include <map>
#include <utility>

#include "engine/simd/channels/program.h"

namespace harrow::simd::channels {
namespace {

/// Hands out stretches of a memory that grows as need be.
class Heap {
 public:
  /// The smallest gap that fits.
  std::int64_t take(std::int64_t size) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= size && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == end_)
        end_ = gaps_.extract(std::prev(gaps_.end())).key();
      return std::exchange(end_, end_ + size);
    }
    const auto [place, room] = *best;
    gaps_.erase(best);
    if (room > size) gaps_[place + size] = room - size;
    return place;
  }

  void give_back(std::int64_t place, std::int64_t size) {
    if (const auto after = gaps_.extract(place + size)) size += after.mapped();
    const auto gap = gaps_.emplace(place, size).first;
    if (gap == gaps_.begin() || std::prev(gap)->first + std::prev(gap)->second != place) return;
    std::prev(gap)->second += size;
    gaps_.erase(gap);
  }

  [[nodiscard]] std::int64_t end() const { return end_; }

 private:
  std::map<std::int64_t, std::int64_t> gaps_;  // their sizes, by place
  std::int64_t end_ = 0;
};

class MemoryPlanner {
 public:
  explicit MemoryPlanner(Program& program)
      : program_(program), buffers_(program.buffers), last_steps_(buffers_.size()), owns_(buffers_.size()) {}

  void run() {
    for_chains([&](const Chain& chain) {
      for (const Chain::Link& link : chain.links)
        for_views(*link.step, [&](const View& view) { last_steps_[view.buffer] = link.step.get(); });
    });
    for (Buffer& buffer : buffers_) {
      if (buffer.is_kept) buffer.place = heap_.take(room_for(buffer));
    }
    for_chains([&](const Chain& chain) {
      for (const Chain::Link& link : chain.links) place_targets(*link.step, chain);
      for (const Chain::Link& link : chain.links) release_after(*link.step);
    });
    program_.floats = heap_.end();
  }

 private:
  /// Whole cache lines, and a few more, lest buffers of a round size compete for the same places in the
  /// cache.
  static std::int64_t room_for(const Buffer& buffer) {
    constexpr std::int64_t kLine = 16;
    return (buffer.size / kLine + 5) * kLine;
  }

  void for_chains(const std::function<void(const Chain&)>& visit) const {
    std::ranges::for_each(program_.forward, visit);
    std::ranges::for_each(program_.backward, visit);
  }

  static void for_views(const Step& step, const std::function<void(const View&)>& visit) {
    std::ranges::for_each(step.sources, visit);
    std::ranges::for_each(step.targets, visit);
  }

  /// Whether `step` may write a whole buffer in the place of `source`.
  [[nodiscard]] bool may_overwrite(const View& source, const Step& step, const Chain& chain) const {
    const std::int64_t size = buffers_[source.buffer].size;
    bool may = owns_[source.buffer] && !buffers_[source.buffer].may_hold_halves &&
               last_steps_[source.buffer] == &step && source.size() == size &&
               buffers_[step.targets[0].buffer].size == size;
    for (const Chain::Link& link : chain.links) {
      if (link.purpose != Observation::kNone && link.step.get() != &step) continue;
      for_views(*link.step, [&](const View& view) {
        may = may && (view.buffer != source.buffer || walks(*link.step, view));
      });
    }
    return may;
  }

  void place_targets(const Step& step, const Chain& chain) {
    for (const View& target : step.targets) {
      Buffer& buffer = buffers_[target.buffer];
      if (buffer.is_kept || owns_[target.buffer]) continue;
      const auto spent = std::ranges::find_if(step.sources, [&](const View& source) {
        return &target == step.targets.data() && may_overwrite(source, step, chain);
      });
      buffer.place =
          spent == step.sources.end() ? heap_.take(room_for(buffer)) : buffers_[spent->buffer].place;
      if (spent != step.sources.end()) owns_[spent->buffer] = false;
      owns_[target.buffer] = true;
    }
  }

  void release_after(const Step& step) {
    for_views(step, [&](const View& view) {
      if (!owns_[view.buffer] || last_steps_[view.buffer] != &step) return;
      heap_.give_back(buffers_[view.buffer].place, room_for(buffers_[view.buffer]));
      owns_[view.buffer] = false;
    });
  }

  Program& program_;
  std::vector<Buffer>& buffers_;
  Heap heap_;
  // By buffer.
  std::vector<const Step*> last_steps_;
  std::vector<bool> owns_;
};

}  // namespace

void plan_memory(Program& program) {
  MemoryPlanner(program).run();
}

}  // namespace harrow::simd::channels
