#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "search/strategies/bin_enumerator.h"
#include "search/strategies/strategy.h"
#include "stepper/mutators.h"

namespace harrow {
namespace {

/// The corpus holds this many best points, whose energy falls from the best to the worst.
constexpr size_t kParents = 6;
constexpr float kRestartShare = 0.15F;
constexpr float kCornerShare = 0.1F;
constexpr float kCoordinateShare = 0.2F;
constexpr float kBlockShare = 0.25F;
/// For a model of trees, this share of all moves goes by their thresholds instead.
constexpr float kThresholdShare = 0.75F;

/// The step size grows with a success and shrinks with a failure, so that it rests where a fifth succeed.
constexpr float kFirstSpread = 0.3F;
constexpr float kLeastSpread = 1e-5F;
constexpr float kSpreadGrowth = 1.3F;
constexpr const char* kEvolve = "evolve";

/// What the strategy keeps for each row.
struct RowClimb {
  /// The step size of the evolution strategy.
  float spread = kFirstSpread;
  std::optional<BinEnumerator> bins;

  [[nodiscard]] bool exhausted() const { return bins && bins->exhausted(); }
};

RowClimb& state_of(Row& row) {
  return row.strategy_state<RowClimb>();
}

std::vector<std::uint32_t> free_inputs(const Box& box) {
  std::vector<std::uint32_t> free;
  for (const Bound& range : *box.exact) {
    const bool dependent = box.constraints.is_dependent(range.input);
    if (dependent ? box.lower[range.input] < box.upper[range.input] : range.low < range.high)
      free.push_back(range.input);
  }
  return free;
}

/// Number `index`; or, where they are too many to list, the one nearest to being met at `position`.
Disjunct disjunct_at(const Row& row, std::int64_t index, std::span<const float> position, Engine& engine) {
  if (row.plan().disjuncts().listable()) return row.plan().disjuncts().at(index);
  return nearest_disjuncts(std::array{&row}, point_in(*row.plan().hull(), position), engine)[0];
}

/// The mean of the parents that aim at `disjunct`, weighted by their energy.
void recombine(const Corpus& corpus, std::int64_t disjunct, std::span<const std::uint32_t> free,
               std::span<float> child) {
  for (const std::uint32_t input : free) {
    float sum = 0;
    float energy = 0;
    for (const Seed& parent : corpus.seeds()) {
      sum += parent.disjunct == disjunct ? parent.energy * (*parent.position)[input] : 0;
      energy += parent.disjunct == disjunct ? parent.energy : 0;
    }
    if (energy > 0) child[input] = sum / energy;
  }
}

class GradientFreeStrategy : public Strategy {
 public:
  explicit GradientFreeStrategy(std::span<const Quantization> quantization)
      : quantization_(quantization),
        has_thresholds_(std::ranges::any_of(
            quantization, [](const Quantization& one) { return !one.thresholds.empty(); })) {}

  bool add_row(Row& row) override {
    RowClimb& state = state_of(row);
    state.spread = kFirstSpread;
    if (!state.bins && !row.domain()->has_transforms() && !row.domain()->on_grid() &&
        !row.domain()->has_quality_limits() && !row.plan().has_targets() && !row.domain()->hull()->ball)
      state.bins = BinEnumerator::of(row.plan(), quantization_);
    return true;
  }

  [[nodiscard]] std::string exhaustion(Row& row) const override {
    const RowClimb& state = state_of(row);
    return state.exhausted()
               ? fmt::format("tried all {} points that the model tells apart", state.bins->count())
               : "";
  }

  Chunk refill(const Refill& refill) override {
    for (const int lane : refill.idle) {
      for (size_t tried = 0; tried < refill.open.size() && refill.episodes[lane].row == nullptr; ++tried) {
        Row& row = *refill.open[turn_++ % refill.open.size()];
        if (!state_of(row).exhausted()) begin_episode(row, lane, refill);
      }
    }
    return {.steps = 1, .gradients = false};
  }

  /// Its points never left the host.
  /// Single points say little of how near a row is, so its first pass is long.
  WantedPoints review(const LaneReport& report) override {
    constexpr std::int64_t kFirstPass = 8192;
    Priority& priority = report.episode.row->priority();
    priority.note(report.best_margin);
    if (++priority.effort.visits > kFirstPass) ++priority.effort.taken;
    return {.best = true};
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    Row& row = *report.episode.row;
    const float margin = report.best_margin;
    row.ranking().record(report.episode.disjunct, margin);
    const auto place = static_cast<size_t>(
        std::ranges::count_if(row.corpus().seeds(), [&](const Seed& s) { return s.margin > margin; }));
    const bool best =
        std::ranges::all_of(row.corpus().seeds(), [&](const Seed& s) { return s.margin < margin; });
    if (std::string_view(report.episode.mutator) == kEvolve) {
      float& spread = state_of(row).spread;
      spread *= best ? kSpreadGrowth : std::pow(kSpreadGrowth, -0.25F);
      if (spread < kLeastSpread || spread > 1) spread = kFirstSpread;
    }
    if (place >= kParents || margin == MarginFunction::kUnreachable) return std::nullopt;
    const Seed seed{points.best, report.episode.disjunct, margin, 1, /*novel=*/false,
                    "import",    report.episode.transform};
    admit(row.corpus(), seed);
    return best ? std::optional(seed) : std::nullopt;
  }

 private:
  void begin_episode(Row& row, int lane, const Refill& refill) const {
    Random& random = refill.random;
    Episode& episode = refill.episodes[lane];
    const float draw =
        row.corpus().empty() ? random.uniform() * (kRestartShare + kCornerShare) : random.uniform();
    const bool imported = !row.inbox().empty();
    Seed parent{row.domain()->centre(), Row::kNoDisjunct};
    if (imported) {
      parent = row.inbox().back();
      row.inbox().pop_back();
    } else if (draw >= kRestartShare + kCornerShare) {
      parent = row.corpus().draw(random);
    }
    std::vector<float> start = *parent.position;
    // In one box any disjunct will do, unless each is wanted.
    const bool whole = row.plan().disjuncts().share_one_box() && !row.plan().has_targets();
    episode = {
        .row = &row, .disjunct = parent.disjunct, .mutator = parent.origin, .transform = parent.transform};
    if (whole || parent.disjunct == Row::kNoDisjunct || !row.ranking().is_open(parent.disjunct))
      episode.disjunct = whole ? 0 : row.ranking().draw(random);
    if (!imported && draw < kRestartShare + kCornerShare)
      episode.transform = mutators::any_transform(row.domain()->limits(), random);
    const Disjunct disjunct = whole ? Disjunct() : disjunct_at(row, episode.disjunct, start, refill.engine);
    episode.box = row.domain()->box(disjunct, episode.transform);
    if (!whole && row.plan().disjuncts().share_one_box()) {
      Box own = box_with(*episode.box->exact, disjunct);
      own.ball = episode.box->ball;
      episode.box = std::make_shared<const Box>(std::move(own));
    }
    if (!imported) mutate(episode, draw, start, random);
    if (std::optional<BinEnumerator>& bins = state_of(row).bins; bins && !bins->visit(start)) {
      bins->visit_next(start);
      episode.mutator = "cell";
    }
    refill.lanes.all[lane] = {.box = refill.lanes.boxes.number_of(episode.box),
                              .start = {.seed = refill.lanes.seeds.add(std::move(start))}};
  }

  /// Moves only the free inputs. `draw` picks the move.
  void mutate(Episode& episode, float draw, std::span<float> start, Random& random) const {
    const std::vector<std::uint32_t> free = free_inputs(*episode.box);
    if (has_thresholds_ && random.chance(kThresholdShare) &&
        cross_thresholds(episode, free, /*restarts=*/draw < kRestartShare + kCornerShare, start, random))
      return;
    const auto falls_in = [&](float share) { return (draw -= share) < 0; };
    const auto end = [&] { return random.chance(0.5F) ? 1.0F : 0.0F; };
    if (falls_in(kRestartShare) || free.empty()) {
      episode.mutator = "restart";
      for (const std::uint32_t input : free) start[input] = random.uniform();
    } else if (falls_in(kCornerShare)) {
      episode.mutator = "corner";
      for (const std::uint32_t input : free) start[input] = end();
    } else if (falls_in(kCoordinateShare)) {
      episode.mutator = "coordinate";
      float& place = start[free[random.below(free.size())]];
      place = random.chance(0.5F) ? end() : random.uniform();
    } else if (falls_in(kBlockShare)) {
      episode.mutator = "block";
      const auto length = static_cast<size_t>(random.log_uniform(1, static_cast<float>(free.size()) / 4 + 1));
      const float side = end();
      for (const std::uint32_t input : std::span(free).subspan(
               random.below(free.size() - std::min(length, free.size()) + 1), std::min(length, free.size())))
        start[input] = side;
    } else {
      episode.mutator = kEvolve;
      if (random.chance(0.5F)) recombine(episode.row->corpus(), episode.disjunct, free, start);
      const float spread = state_of(*episode.row).spread;
      for (const std::uint32_t input : free) mutators::jitter(start.subspan(input, 1), spread, random);
    }
  }

  /// Takes each input to any of its cells, or a few to cells near theirs. Returns false if none has several.
  bool cross_thresholds(Episode& episode, std::span<const std::uint32_t> free, bool restarts,
                        std::span<float> start, Random& random) const {
    const Box& box = *episode.box;
    std::vector<std::pair<std::uint32_t, ThresholdCells>> cut;
    for (const std::uint32_t input : free) {
      const ThresholdCells cells(quantization_[input].thresholds, box.lower[input], box.upper[input]);
      if (cells.count() > 1 && !box.constraints.is_dependent(input)) cut.emplace_back(input, cells);
    }
    if (cut.empty()) return false;
    episode.mutator = "threshold";
    for (size_t moves = 0; restarts ? moves < cut.size() : moves == 0 || random.chance(0.5F); ++moves) {
      const auto& [input, cells] = cut[restarts ? moves : random.below(cut.size())];
      const auto step = restarts
                            ? random.below(cells.count())
                            : static_cast<size_t>(random.log_uniform(1, static_cast<float>(cells.count())));
      start[input] = cells.position_in(
          (cells.cell_at(start[input]) + (random.chance(0.5F) ? step : cells.count() - step)) %
          cells.count());
    }
    return true;
  }

  /// Among equals the newer comes first, so that the search drifts across plateaus.
  static void admit(Corpus& corpus, const Seed& seed) {
    corpus.add(seed);
    const std::span<const Seed> seeds = corpus.seeds();
    std::vector<float> energies;
    for (const Seed& one : seeds) {
      const auto ahead = [&](const Seed& other) {
        return other.margin > one.margin || (other.margin == one.margin && &other > &one);
      };
      const auto place = static_cast<size_t>(std::ranges::count_if(seeds, ahead)) + 1;
      energies.push_back(place > kParents ? 0 : 1 / static_cast<float>(place * place));
    }
    corpus.rearrange([&](std::vector<Seed>& all) {
      for (size_t i = 0; i < all.size(); ++i) all[i].energy = energies[i];
      std::erase_if(all, [](const Seed& one) { return one.energy == 0; });
    });
  }

  std::span<const Quantization> quantization_;
  bool has_thresholds_;
  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_gradient_free_strategy(std::span<const Quantization> quantization) {
  return std::make_unique<GradientFreeStrategy>(quantization);
}

}  // namespace harrow
