#include "engine/simd/channels/index_steps.h"

#include "engine/simd/indexing.h"

namespace harrow::simd::channels {
namespace {

/// Its views are row-major, and its first two sources are the indices and the tables.
class LookupStep : public Step {
 public:
  enum class Result : std::uint8_t {
    kEntries,
    /// These two add to their targets, and have the entries' gradient for a third source.
    kTablesGradient,
    kIndicesGradient,
  };

  LookupStep(Result result, op::Lookup lookup, std::vector<View> read, const View& target, int kink = kNoKink)
      : Step(std::move(read), {target}, result != Result::kEntries),
        result_(result),
        lookup_(std::move(lookup)),
        kink_(kink) {}

  void run(const Frame& frame, const Progress& /*progress*/) const override {
    const std::int64_t width = sources[1].shape[2];
    const float* tables = frame.at(sources[1]);
    float* target = frame.at(targets[0]);
    for (std::int64_t index = 0; index < sources[0].size(); ++index) {
      const std::int64_t entry = lookup_.entry_at(frame.at(sources[0])[index]);
      const auto place = [&](std::int64_t of) {
        return (index / sources[0].shape[1] * lookup_.size + of) * width;
      };
      if (result_ == Result::kEntries) {
        std::copy_n(tables + place(entry), width, target + index * width);
        continue;
      }
      const float* gradient = frame.at(sources[2]) + index * width;
      if (result_ == Result::kTablesGradient) {
        for (std::int64_t i = 0; i < width; ++i) target[place(entry) + i] += gradient[i];
        continue;
      }
      const auto [below, above] = entries_around(lookup_, entry, frame.width(kink_));
      for (std::int64_t i = 0; i < width && above > below; ++i)
        target[index] += gradient[i] * (tables[place(above) + i] - tables[place(below) + i]) /
                         static_cast<float>(above - below);
    }
  }

 private:
  Result result_;
  op::Lookup lookup_;
  int kink_;
};

class RankStep : public Step {
 public:
  RankStep(const View& source, const View& target) : Step({source}, {target}) {}

  void run(const Frame& frame, const Progress& /*progress*/) const override {
    const std::int64_t length = sources[0].shape.back();
    const std::int64_t count = targets[0].shape.back();
    Ranking ranking(length);
    for (std::int64_t row = 0; row < sources[0].size() / length; ++row) {
      ranking.find(count, [values = frame.at(sources[0]) + row * length](int i) { return values[i]; });
      for (std::int64_t i = 0; i < count; ++i) frame.at(targets[0])[row * count + i] = ranking.index_in(i);
    }
  }
};

}  // namespace

View write_lookup(Tape& tape, const op::Lookup& lookup, const View& indices, const View& tables, int kink) {
  using enum LookupStep::Result;
  const View places = tape.arranged(indices, row_major(2));
  const View entries = tape.arranged(tables, row_major(3));
  const View target = tape.allocate({places.shape[0], places.shape[1], entries.shape[2]}, row_major(3));
  tape.emit<LookupStep>(kEntries, lookup, std::vector{places, entries}, target);
  tape.differentiate(target, [=, &tape](const View& gradient) {
    const std::vector sources = {places, entries, gradient};
    if (!tape.is_constant(entries))
      tape.emit<LookupStep>(kTablesGradient, lookup, sources, tape.claim_to_add(entries));
    if (kink != kNoKink)
      tape.emit<LookupStep>(kIndicesGradient, lookup, sources, tape.claim_to_add(places), kink);
  });
  return target;
}

View write_ranking(Tape& tape, const View& values, const Shape& shape) {
  const View source = tape.arranged(values, row_major(shape.size()));
  const View target = tape.allocate(shape, row_major(shape.size()));
  tape.emit<RankStep>(source, target);
  return target;
}

}  // namespace harrow::simd::channels
