#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "search/strategies/single_edits.h"
#include "search/strategies/strategy.h"
#include "support/unicode.h"

namespace harrow {
namespace {

/// What the strategy keeps for each open row. It goes from the sample by the best edit of some, then by the
/// best of the next, up to the radius. Then it begins again with twice as many at each step.
struct EditWalk {
  static constexpr std::int64_t kFirstTries = 16;

  struct Result {
    float margin;
    std::u32string text;
  };
  struct Stage {
    /// The best that the walk has not gone on from, the very best last.
    std::vector<Result> leaders;
    SingleEdits edits;
    /// The edits that it is to give before the walk goes on.
    std::int64_t wanted = 0;
    bool is_spent = false;
  };

  /// From the sample's on.
  std::vector<Stage> stages;
  std::shared_ptr<TokenMerits> merits;
  std::int64_t tries = kFirstTries;
  /// Another rank, or an earlier walk, has tried the likeliest edits.
  bool repeats = false;
  /// The text that needs a stage; empty if none does.
  std::u32string next;
  /// The tries that are under way, which are all of the last stage.
  std::vector<SingleEdits::Try> out;
  size_t reviewed = 0;
  std::shared_ptr<const Box> box;
};

EditWalk& walk_of(const Row& row) {
  std::any& scratch = row.search().scratch;
  return scratch.has_value() ? std::any_cast<EditWalk&>(scratch) : scratch.emplace<EditWalk>();
}

/// In which a lane is judged by all targets that are still open.
std::shared_ptr<const Box> box_for(const Row& row) {
  if (!row.query().has_targets()) return row.domain()->hull();
  auto both = std::make_shared<std::pair<Clause, Box>>(row.query().spec().formula, *row.domain()->hull());
  std::vector<Clause>& targets = both->first.choices.at(0).alternatives;
  for (std::int64_t target = std::ssize(targets); target-- > 0;) {
    if (!row.search().ranking.is_open(target)) targets.erase(targets.begin() + target);
  }
  both->second.disjunct = {&both->first};
  return {both, &both->second};
}

class EditingStrategy : public Strategy {
 public:
  explicit EditingStrategy(TextEngine& engine) : engine_(engine) {}

  bool add_row(Row& /*row*/) override { return true; }
  bool adopt(Row& /*row*/, const Seed& /*seed*/) override { return false; }

  [[nodiscard]] std::string exhaustion(Row& row) const override {
    const EditWalk& walk = walk_of(row);
    if (walk.stages.size() != 1 || !walk.stages[0].is_spent || walk.reviewed < walk.out.size() ||
        radius_of(row) > 1)
      return "";
    return fmt::format("tried all {} edits that give other tokens", walk.stages[0].edits.given());
  }

  Chunk refill(const Refill& refill) override {
    constexpr size_t kTriesPerTurn = 8;
    std::vector<Row*> rows(refill.open.begin(), refill.open.end());
    std::ranges::stable_sort(
        rows, {}, [](const Row* row) { return std::pair(!row->account.owes_first_pass(), row->served()); });
    rows.resize(std::min(rows.size(), (refill.idle.size() + kTriesPerTurn - 1) / kTriesPerTurn));
    for (Row* row : rows) move_on(*row);
    begin_stages(rows);
    for (size_t lane = 0, turn = 0; lane < refill.idle.size() && !rows.empty();) {
      const auto row = rows.begin() + static_cast<std::ptrdiff_t>(turn++ % rows.size());
      if (begin_episode(**row, refill.idle[lane], refill)) {
        ++lane;
      } else {
        rows.erase(row);
      }
    }
    return {.steps = 1, .gradients = false};
  }

  WantedPoints review(const LaneReport& report) override {
    constexpr size_t kMostLeaders = 8;
    Row& row = *report.episode.row;
    row.priority.note(report.best_margin);
    row.priority.effort.taken += row.account.for_whole_row(1);

    EditWalk& walk = walk_of(row);

    ++walk.reviewed;
    SingleEdits::Try& one = walk.out.at(report.episode.lineage);
    EditWalk::Stage& stage = walk.stages.back();
    stage.edits.note(one, report.best_margin);
    if (std::ssize(walk.stages) == radius_of(row) || !std::isfinite(report.best_margin)) return {};
    stage.leaders.insert(
        std::ranges::lower_bound(stage.leaders, report.best_margin, {}, &EditWalk::Result::margin),
        {report.best_margin, std::move(one.text)});
    if (stage.leaders.size() > kMostLeaders) stage.leaders.erase(stage.leaders.begin());
    return {};
  }

  std::optional<Seed> keep(const LaneReport& /*report*/, const LanePoints& /*points*/) override {
    return std::nullopt;
  }

 private:
  static std::int64_t radius_of(const Row& row) { return std::llround(row.query().origin().value().radius); }

  /// Once a stage has had its tries.
  static void move_on(Row& row) {
    row.search().inbox.clear();  // a finding at a wider radius lies outside this one
    EditWalk& walk = walk_of(row);
    if (std::exchange(walk.reviewed, 0) < walk.out.size())
      walk.stages.clear();  // a device has failed on them
    walk.out.clear();
    walk.box = box_for(row);
    size_t& bytes = row.search().scratch_bytes =
        walk.merits && row.query().kept_class() == kNoLabel ? walk.merits->memory() : 0;
    for (const EditWalk::Stage& stage : walk.stages) bytes += stage.edits.memory();
    const bool is_done =
        !walk.stages.empty() && radius_of(row) > 1 &&
        (walk.stages.back().is_spent || walk.stages.back().edits.given() >= walk.stages.back().wanted);
    if (is_done && !walk.stages.back().leaders.empty()) {
      walk.next = std::move(walk.stages.back().leaders.back().text);
      walk.stages.back().leaders.pop_back();
    } else if (is_done) {
      constexpr std::int64_t kMostTries = 1 << 20;
      walk.tries = std::min(2 * walk.tries, kMostTries);
      walk.stages.erase(walk.stages.begin() + 1, walk.stages.end());
      walk.stages[0].wanted = walk.stages[0].edits.given() + walk.tries;
      if (walk.stages[0].is_spent) walk.stages.clear();
    }
    if (walk.stages.empty()) walk.next = text_at(row.query().origin().value().sample);
  }

  /// Rows share them if they are to lose one class, unless there are too many such.
  void give_merits(Row& row) {
    constexpr size_t kMostShared = 256;
    std::shared_ptr<TokenMerits>& own = walk_of(row).merits;
    const std::int64_t label = row.query().kept_class();
    if (own) return;
    own = merits_.contains(label) ? merits_.at(label) : std::make_shared<TokenMerits>();
    if (label != kNoLabel && merits_.size() < kMostShared) merits_[label] = own;
  }

  /// Takes the outputs and the gradients of all texts that need a stage, in one batch each.
  void begin_stages(std::vector<Row*> rows) {
    std::erase_if(rows, [](Row* row) { return walk_of(*row).next.empty(); });
    if (rows.empty()) return;
    std::vector<std::u32string> texts;
    std::vector<std::vector<double>> points;
    for (Row* row : rows) {
      texts.push_back(std::exchange(walk_of(*row).next, {}));
      points.push_back(point_of_text(texts.back(), row->query().spec().inputs));
    }
    const size_t outputs = engine_.dimensions().outputs;
    std::vector<Goal> goals;
    goals.reserve(rows.size());
    for (const Row* row : rows) goals.push_back(front_goal(*row->domain(), row->search().ranking));
    std::vector<float> weights(rows.size() * outputs);
    std::vector<float> margins(rows.size());
    engine_.evaluate_exactly(points, [&](size_t i, const OrtEngine::Values& values) {
      const auto value = [&](const MarginFunction::Term& term) {
        return static_cast<float>(values.outputs[term.index]);
      };
      const MarginFunction& function = *goals[i].margin_function;
      const MarginFunction::Reading reading =
          function.read(value, std::span(weights).subspan(i * outputs, outputs));
      function.view().for_each_climbing_term(
          reading, value,
          [&](const MarginFunction::Term& term, float slope) { weights[i * outputs + term.index] += slope; });
      margins[i] = reading.margin;
    });
    for (Row* row : rows) give_merits(*row);
    const std::vector<Tokens> tokens = engine_.input().tokens_of(texts);
    const std::vector<std::vector<float>> slopes = engine_.slopes(tokens, weights);
    for (size_t i = 0; i < rows.size(); ++i) {
      EditWalk& walk = walk_of(*rows[i]);
      if (walk.stages.empty())
        walk.repeats = !rows[i]->account.is_home || rows[i]->priority.effort.points > 0;
      rows[i]->account.note_evaluations(slopes[i].empty() ? 1 : 2);
      const float noise = walk.repeats ? 1 : 0;
      walk.merits->add_slopes(slopes[i], tokens[i].ids.size(), engine_);
      walk.stages.push_back(
          {.edits = SingleEdits(std::move(texts[i]), tokens[i], slopes[i], margins[i], noise, walk.merits),
           .wanted = walk.tries});
    }
  }

  /// Returns false if the row has no try to give now.
  bool begin_episode(Row& row, int lane, const Refill& refill) const {
    EditWalk& walk = walk_of(row);
    EditWalk::Stage& stage = walk.stages.back();
    if (radius_of(row) > 1 && stage.edits.given() >= stage.wanted) return false;
    std::optional<SingleEdits::Try> one = stage.edits.next(engine_.input().tokenizer(), refill.random);
    stage.is_spent = !one;
    if (!one) return false;
    Episode& episode = refill.episodes[lane];
    episode = {.row = &row, .box = walk.box, .mutator = "edit", .lineage = std::ssize(walk.out)};

    std::vector<float> position;
    for (const double code : point_of_text(one->text, episode.box->lower.size()))
      position.push_back(position_of(code, 0, kLastCharacter));
    refill.lanes.all[lane] = {.box = refill.lanes.boxes.number_of(episode.box),
                              .start = {.seed = refill.lanes.seeds.add(std::move(position))}};
    walk.out.push_back(std::move(*one));
    return true;
  }

  TextEngine& engine_;
  std::map<std::int64_t, std::shared_ptr<TokenMerits>> merits_;
};

}  // namespace

std::unique_ptr<Strategy> make_editing_strategy(TextEngine& engine) {
  return std::make_unique<EditingStrategy>(engine);
}

}  // namespace harrow
