#include "fuzz/seed_exchange.h"

#include <algorithm>
#include <utility>

#include "fuzz/seed_message.h"
#include "support/packing.h"
#include "support/tensors.h"

namespace harrow {
namespace {

constexpr size_t kMostLetters = 32;
/// A near miss has the share of its row's gap that it has closed, and 1 more if it is the row's best.
constexpr float kHitUrgency = 2;
constexpr float kLessonsUrgency = 3;

/// A row's seed, or its model's lessons, or else the point of its finding.
struct LetterText {
  int row;
  double epsilon;
  std::optional<SeedMessage> seed;
  std::string point;
  std::optional<Lessons> lessons;
};

/// Whether no input of `point` lies further outside `box` than that is wide.
bool lies_near(const Box& box, std::span<const float> point) {
  if (box.lower.size() != point.size()) return false;
  for (size_t turn = 0; turn < point.size(); ++turn) {
    const size_t i = (turn + point.size() / 2) % point.size();  // the edges of images tell them apart least
    const float width = box.upper[i] - box.lower[i];
    if ((point[i] < box.lower[i] - width || point[i] > box.upper[i] + width) &&
        !box.constraints.is_dependent(i))
      return false;
  }
  return true;
}

}  // namespace

SeedExchange::SeedExchange(std::span<const Instance> instances, std::span<Row> rows, ResidentSet& resident,
                           SearchContext& context)
    : rows_(rows),
      resident_(resident),
      context_(context),
      // The samples of one model's data are strangers to each other.
      has_kin_(context.plan.strategy.kind == StrategyRule::Kind::kAdaptive && instances.size() > 1 &&
               (instances[0].recipe.empty() || context.models > 1)) {}

void SeedExchange::post(const RowSeed& seed) {
  const Row& row = rows_[seed.row];
  if (!context_.plan.strategy.techniques.exchange || row.account.part == 1 || !row.is_open()) return;
  const float margin = seed.seed.margin;
  const float closed = closed_share(row.priority.centre(), margin);
  const float urgency = margin >= 0 ? kHitUrgency : closed + (margin >= row.priority.best() ? 1.0F : 0.0F);
  post({urgency, packed(LetterText{seed.row, row.objective.epsilon(), SeedMessage::of(seed.seed)})});
}

void SeedExchange::post(const Finding& finding) {
  if (!context_.plan.strategy.techniques.exchange || !has_kin_ || finding.kind != kViolation ||
      !broken_.insert(finding.row).second)
    return;
  const std::vector<double> exact = point_of(finding.inputs);
  const std::vector<float> point(exact.begin(), exact.end());
  const auto row = static_cast<int>(finding.row - 1);
  pass_to_kin(row, point);
  post({kHitUrgency, packed(LetterText{row, 0, std::nullopt, bytes_of(std::span(point))})});
}

void SeedExchange::post(Letter letter) {
  if (context_.ranks == 1) return;
  // Among equals the newer goes first.
  outbox_.insert(std::ranges::lower_bound(outbox_, letter.urgency, std::greater(), &Letter::urgency),
                 std::move(letter));
  outbox_.resize(std::min(outbox_.size(), kMostLetters));
}

/// Of one model, and from about so many ranks in an epoch. Lessons add up while they wait.
void SeedExchange::post_lessons() {
  constexpr int kRanks = 16;
  const std::span<ResidentModel* const> models = resident_.active();
  if (!context_.plan.strategy.techniques.exchange || models.empty() ||
      context_.random.below(context_.ranks) >= kRanks)
    return;
  const ResidentModel& model = *models[context_.random.below(models.size())];
  if (model.search() == nullptr || model.group().bindings.size() > 1) return;
  if (Lessons lessons = model.search()->take_lessons(); !lessons.empty())
    post(
        {kLessonsUrgency, packed(LetterText{.row = model.group().first_row, .lessons = std::move(lessons)})});
}

void SeedExchange::learn(int row, const Lessons& lessons) {
  RowGroup& group = resident_.groups()[resident_.group_of_row()[row]];
  if (group.bindings.size() > 1) return;  // each binding is another function
  group.lessons += lessons;
  for (const auto& [binding, model] : group.bindings) {
    if (model.search() != nullptr) model.search()->learn(lessons);
  }
}

std::vector<Letter> SeedExchange::offer(size_t bytes, size_t longest) {
  post_lessons();
  std::vector<Letter> offered;
  size_t used = 0;
  for (Letter& letter : std::exchange(outbox_, {})) {
    const bool fits =
        letter.text.size() <= longest && (offered.empty() || used + letter.text.size() <= bytes);
    if (fits) used += letter.text.size();
    (fits ? offered : outbox_).push_back(std::move(letter));
  }
  return offered;
}

void SeedExchange::accept(const std::string& letter) {
  const auto message = unpacked<LetterText>(letter);
  if (message.lessons) return learn(message.row, *message.lessons);
  Row& row = rows_[message.row];
  const bool is_taken = message.seed
                            ? message.epsilon == row.objective.epsilon() && adopt(row, message.seed->seed())
                            : pass_to_kin(message.row, values_in<float>(message.point));
  imported += is_taken ? 1 : 0;
}

bool SeedExchange::adopt(Row& row, const Seed& seed) {
  if (!row.is_open()) return false;
  for (const auto& [binding, model] : resident_.groups()[resident_.group_of_row()[row.index()]].bindings) {
    if (model.search() != nullptr && std::ranges::count(model.rows(), &row) > 0)
      return model.search()->adopt(row, seed);
  }
  return false;
}

bool SeedExchange::pass_to_kin(int row, std::span<const float> point) {
  /// Of each model, so many rows are looked at, and so many take the point.
  constexpr size_t kMostLooks = 1024;
  constexpr int kMostKin = 16;
  bool is_taken = false;
  for (const ResidentModel* model : resident_.active()) {
    const std::span<Row* const> rows = model->rows();
    int kin = 0;
    for (size_t look = 0; look < std::min(rows.size(), kMostLooks) && kin < kMostKin; ++look) {
      Row& other = *rows[(row + look) % rows.size()];
      if (other.index() == row || !other.is_open() || !lies_near(*other.query().hull(), point)) continue;
      const Box& box = *other.query().hull();
      std::vector<float> position(point.size());
      for (size_t i = 0; i < point.size(); ++i)
        position[i] =
            box.constraints.is_dependent(i) ? 0.5F : position_of(point[i], box.lower[i], box.upper[i]);
      is_taken = other.search().receive({.position = share(std::move(position)),
                                         .disjunct = RowSearch::kNoDisjunct,
                                         .margin = MarginFunction::kUnreachable,
                                         .energy = 1});
      ++kin;
    }
  }
  return is_taken;
}

}  // namespace harrow
