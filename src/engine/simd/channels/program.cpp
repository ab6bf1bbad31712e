#include "engine/simd/channels/program.h"

#include <algorithm>

namespace harrow::simd::channels {
namespace {

bool is_local(const Step& step) {
  return dynamic_cast<const LocalStep*>(&step) != nullptr && step.grain() > 0;
}

/// How the views of two steps meet in buffers that one of them writes.
struct Meetings {
  void note(const Step& first, std::span<const View> firsts, const Step& second,
            std::span<const View> seconds) {
    for (const View& one : firsts) {
      for (const View& other : seconds) {
        if (one.buffer != other.buffer) continue;
        any = true;
        all_in_step = all_in_step && walks(first, one) && walks(second, other) && one.offset == other.offset;
      }
    }
  }

  bool any = false;
  bool all_in_step = true;
};

}  // namespace

bool walks(const Step& step, const View& view) {
  return is_local(step) ? view.runs_like(step.targets[0]) : step.grain() > 0 && &view == step.targets.data();
}

bool Chain::takes(const Step& step) const {
  const Step& first = *links[0].step;
  if (links[0].purpose != Observation::kNone || !is_local(step) || first.grain() == 0 ||
      first.grain() % step.grain() != 0 || first.targets[0].size() != step.targets[0].size())
    return false;
  Meetings meetings;
  for (const auto& [earlier, purpose] : links) {
    if (purpose != Observation::kNone) continue;
    meetings.note(*earlier, earlier->targets, step, step.sources);
    meetings.note(*earlier, earlier->targets, step, step.targets);
    meetings.note(*earlier, earlier->sources, step, step.targets);
  }
  return meetings.any && meetings.all_in_step;
}

void Chain::run(const Frame& frame, Observation observation) const {
  const auto observes = [&](const Link& link) {
    return observation != Observation::kNone && link.purpose == observation;
  };
  if (links[0].purpose != Observation::kNone || std::ranges::any_of(links, observes)) {
    for (const Link& link : links) {
      if (link.purpose == Observation::kNone || observes(link)) link.step->run(frame, [](Range) {});
    }
    return;
  }
  links[0].step->run(frame, [&](Range range) {
    for (const auto& [step, purpose] : std::span(links).subspan(1)) {
      if (purpose == Observation::kNone) static_cast<const LocalStep&>(*step).run_on(frame, range);
    }
  });
}

double Program::cycles() const {
  double total = 0;
  for (const std::vector<Chain>* pass : {&forward, &backward}) {
    for (const Chain& chain : *pass) {
      for (const auto& [step, purpose] : chain.links)
        total += purpose == Observation::kNone ? step->cycles() : 0;
    }
  }
  return total;
}

}  // namespace harrow::simd::channels
