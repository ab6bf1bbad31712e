#include "search/strategies/input_diversity.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

class TransferStrategy : public Strategy {
 public:
  explicit TransferStrategy(std::unique_ptr<Strategy> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Pace pace(Pace offered, size_t rows) const override { return inner_->pace(offered, rows); }

  /// The centre has been judged on the first model alone.
  bool add_row(Row& row) override {
    inner_->add_row(row);
    return false;
  }

  bool adopt(Row& row, const Seed& seed) override { return inner_->adopt(row, seed); }
  [[nodiscard]] std::string exhaustion(Row& row) const override { return inner_->exhaustion(row); }

  [[nodiscard]] bool needs_float32(const Row& row, const Pace& pace) const override {
    return inner_->needs_float32(row, pace);
  }

  Chunk refill(const Refill& refill) override {
    Lanes& lanes = refill.lanes;
    const std::span<Row* const> rows = refill.open.empty() ? refill.doubts : refill.open;
    if (lanes.views.empty() && !rows.empty() && rows[0]->domain()->frame().is_image())
      lanes.views = shrunken_views(rows[0]->domain()->frame(), refill.random);
    const Chunk chunk = inner_->refill(refill);
    // The deeper a hit lies, the better it transfers.
    for (const int lane : refill.idle) refill.episodes[lane].outlasts_hits = true;
    return chunk;
  }

  WantedPoints review(const LaneReport& report) override { return inner_->review(report); }
  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    return inner_->keep(report, points);
  }

 private:
  std::unique_ptr<Strategy> inner_;
};

}  // namespace

std::unique_ptr<Strategy> make_transfer_strategy(std::unique_ptr<Strategy> inner) {
  return std::make_unique<TransferStrategy>(std::move(inner));
}

}  // namespace harrow
