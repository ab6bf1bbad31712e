#include "search/strategies/input_diversity.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

class TransferStrategy : public Strategy {
 public:
  explicit TransferStrategy(std::unique_ptr<Strategy> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] int batch(int natural, size_t rows) const override { return inner_->batch(natural, rows); }

  /// The centre has been judged on the first model alone.
  bool add_row(Row& row) override {
    inner_->add_row(row);
    return false;
  }

  [[nodiscard]] std::string exhaustion(Row& row) const override { return inner_->exhaustion(row); }

  Chunk refill(const Refill& refill) override {
    Lanes& lanes = refill.lanes;
    if (const Frame& frame = refill.open[0]->domain()->frame(); frame.is_image() && lanes.views.empty())
      lanes.views = shrunken_views(frame, refill.random);
    const Chunk chunk = inner_->refill(refill);
    for (int lane = 0; lane < lanes.count; ++lane) {
      if (refill.episodes[lane].row == nullptr) continue;
      refill.episodes[lane].outlasts_hits = true;  // the deeper a hit lies, the better it transfers
      if (!lanes.views.empty()) draw_views(lanes, lane, chunk.steps, refill.random);
    }
    return chunk;
  }

  std::optional<Seed> feed_back(const LaneReport& report) override { return inner_->feed_back(report); }

 private:
  std::unique_ptr<Strategy> inner_;
};

}  // namespace

std::unique_ptr<Strategy> make_transfer_strategy(std::unique_ptr<Strategy> inner) {
  return std::make_unique<TransferStrategy>(std::move(inner));
}

}  // namespace harrow
