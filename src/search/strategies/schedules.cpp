#include "search/strategies/schedules.h"

#include <algorithm>
#include <map>

namespace harrow {
namespace {

constexpr int kUsualMutants = 20;

class CriticalSchedule : public Schedule {
 public:
  Pick pick(std::span<Row* const> open, Random& random) override {
    double rest = 0;
    for (const Row* row : open) rest += row->search().corpus.energy();
    rest *= random.uniform();
    Row& row = **std::find_if(open.begin(), open.end() - 1, [&](const Row* one) {
      rest -= one->search().corpus.energy();
      return rest < 0;
    });
    const size_t index = row.search().corpus.draw_index(random);
    const Seed seed = row.search().corpus.seeds()[index];
    row.search().corpus.reweigh(index,
                                std::max(seed.energy * kDecay, kLeastShare * first_energy(seed.closeness)));
    return {&row, seed, std::max(1, static_cast<int>(seed.closeness * kMostMutants))};
  }

  [[nodiscard]] float first_energy(float closeness) const override {
    return std::max(closeness, 1 / kMostMutants);
  }

 private:
  static constexpr float kMostMutants = 200;
  static constexpr float kDecay = 0.5F;
  /// So that energies never vanish, and an old seed is not starved for good.
  static constexpr float kLeastShare = 1.0F / 64;
};

class DeepHunterSchedule : public Schedule {
 public:
  Pick pick(std::span<Row* const> open, Random& random) override {
    while (true) {
      Row& row = *open[turn_++ % open.size()];
      const size_t index = next_seeds_[row.index()]++ % row.search().corpus.seeds().size();
      const Seed& seed = row.search().corpus.seeds()[index];
      if (!random.chance(std::max(seed.energy, kStep))) continue;
      row.search().corpus.reweigh(index, std::max(seed.energy - kStep, kStep));
      return {&row, seed, kUsualMutants};
    }
  }

  [[nodiscard]] float first_energy(float /*closeness*/) const override { return 0.8F; }

 private:
  static constexpr float kStep = 0.2F;

  size_t turn_ = 0;
  std::map<int, size_t> next_seeds_;  // by row
};

class TensorFuzzSchedule : public Schedule {
 public:
  Pick pick(std::span<Row* const> open, Random& random) override {
    constexpr size_t kNewest = 5;
    Row& row = *open[turn_++ % open.size()];
    const std::span<const Seed> seeds = row.search().corpus.seeds();
    const size_t newest = std::min(kNewest, seeds.size());
    const size_t age = random.below(newest + 1);
    return {&row, seeds[age < newest ? seeds.size() - 1 - age : random.below(seeds.size())], kUsualMutants};
  }

  [[nodiscard]] float first_energy(float /*closeness*/) const override { return 1; }

 private:
  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Schedule> make_critical_schedule() {
  return std::make_unique<CriticalSchedule>();
}

std::unique_ptr<Schedule> make_deephunter_schedule() {
  return std::make_unique<DeepHunterSchedule>();
}

std::unique_ptr<Schedule> make_tensorfuzz_schedule() {
  return std::make_unique<TensorFuzzSchedule>();
}

}  // namespace harrow
