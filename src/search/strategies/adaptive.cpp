#include <algorithm>
#include <array>
#include <map>

#include "search/gradient_trust.h"
#include "search/strategies/elite_moves.h"
#include "search/strategies/elites.h"
#include "search/strategies/lane_dealer.h"
#include "search/strategies/strategy.h"
#include "stepper/mutators.h"

namespace harrow {
namespace {

/// Of a spec's episodes, the share that the findings of its kin may take.
constexpr float kImportShare = 0.5F;
/// A restart competes with the row's seeds, as one with this energy.
constexpr float kRestartEnergy = 0.5F;
constexpr float kHitEnergy = 100;
/// Of the episodes from a seed, the share that change its image transform.
constexpr float kNudgeShare = 0.5F;

constexpr StepRule kSelfPaced{.growth = 1.2F, .shrinkage = 0.5F};
/// Where annealing ends.
constexpr Temperatures kCoolest{0.002F, 0.25F};
/// Of the gap at the centre; see Lane::blend.
constexpr float kBlend = 0.2F;
constexpr int kPolishSteps = 16;

/// For an ensemble: even steps with a momentum that never fades, which settle on broad peaks.
constexpr StepRule kHeavy{.persistence = 1};
constexpr float kTransferSize = 0.125F;
constexpr int kTransferSteps = 32;

/// From the centre of a row's box. Where each disjunct has a box of its own, each gets a shorter one.
constexpr EpisodeParameters kFirstPass{.blends = true,
                                       .size = 0.6F,
                                       .persistence = 0.5F,
                                       .length = FirstPass::kSteps,
                                       .temperatures = {1.5F, 2}};
constexpr const char* kFirstMutator = "first";
/// Where each step is a chunk, coverage is read at every so many.
constexpr int kStepsPerObservation = 8;
/// For an episode that settles in float32 what a coarse one left in doubt.
constexpr EpisodeParameters kFinishing{
    .self_paced = true, .size = 0.02F, .persistence = 0.5F, .length = 64, .temperatures = kJumpsOnly};

/// From a finding of the row's kin. It is near a violation or of no use, and few steps tell which.
constexpr EpisodeParameters kImporting{
    .self_paced = true, .size = 0.02F, .persistence = 0.5F, .length = 16, .temperatures = kJumpsOnly};

/// On a large model, a row that closes in goes on from its best point before the tuner may draw anything.
/// Each such episode has this share of the size before it, unless that one closed half of the gap.
constexpr float kFollowUpShrinkage = 0.4F;
constexpr EpisodeParameters kFollowingUp{
    .size = 0.1F, .persistence = 0.9F, .length = 48, .temperatures = kJumpsOnly};
constexpr const char* kFollowUpMutator = "follow";

/// What the strategy keeps for each row.
struct RowState {
  /// By box_of().
  std::map<std::int64_t, float> best_doubtful_margins;
  /// The elites whose points are being read.
  std::vector<Contender> pending;
  /// Whether a follow-up is due, and its size; and how many in a row have gained little.
  bool wants_follow_up = false;
  float follow_up_size = kFollowingUp.size;
  int stalls = 0;
  /// Where episodes in the wider box have ended. That box lasts while lanes use it.
  std::vector<Seed> approaches;
  std::weak_ptr<const Box> wider_box;
};

/// See RowSearch::doubts.
std::int64_t box_of(const Episode& episode) {
  return episode.row->query().disjuncts().share_one_box() ? 0 : episode.disjunct;
}

/// A row's episodes grow with the work that it has had, as it may be an easy one. They also stay short beside
/// the steps that have followed each other, so that a wide search has many generations.
int longest_episode(const Row& row, const Refill& refill) {
  constexpr double kGrowth = 2.5;
  constexpr double kShareOfAge = 0.5;
  constexpr double kStepsPerInput = 64;
  const double grown =
      std::min(kGrowth * std::sqrt(static_cast<double>(row.priority.effort.taken)),
               kShareOfAge * static_cast<double>(row.account.whole().turns * refill.pace.steps));
  return static_cast<int>(std::clamp<double>(grown, kFirstPass.length, kStepsPerInput * refill.lanes.inputs));
}

Annealing annealing_from(const Temperatures& first, int steps) {
  const auto cooling = [&](float from, float to) {
    return from > to ? std::pow(to / from, 1 / static_cast<float>(steps)) : 1;
  };
  return {first, {cooling(first.bends, kCoolest.bends), cooling(first.jumps, kCoolest.jumps)}};
}

/// Has `episode` end with its group. Its length then says nothing of the arm that it drew.
void follow(const Episode& leader, Episode& episode) {
  constexpr auto kLength = EpisodeParameters::kLength;
  episode.length = leader.length - leader.steps_done;
  episode.arms[kLength] = leader.steps_done == 0 ? leader.arms[kLength] : std::int8_t{-1};
}

/// Noise for a box would drown a seed in a ball, and a point anywhere in it would be projected to the same
/// few.
void fit_to_ball(Start& start, const Domain& domain, const Refill& refill) {
  constexpr float kRestartNoise = 0.3F;
  if (start.move == Start::Move::kScatter)
    start = {Start::Move::kNoise, refill.lanes.seeds.number_of(domain.centre()), kRestartNoise};
  const Box& box = *domain.hull();
  if (box.ball->norm != Norm::kL2 || start.share == 0) return;
  double squares = 0;
  for (size_t i = 0; i < box.lower.size(); ++i) {
    const double width = (box.upper[i] - box.lower[i]) * box.ball->weights[i];
    squares += width * width;
  }
  start.share *= static_cast<float>(std::min(2 * box.ball->radius / std::sqrt(squares), 1.0));
}

void go_outside(Episode& episode, Lane& lane, Lanes& lanes) {
  std::weak_ptr<const Box>& kept = episode.row->strategy_state<RowState>().wider_box;
  const std::shared_ptr<const Box> known = kept.lock();
  kept = episode.box = known ? known : widened(*episode.box);
  lane.box = lanes.boxes.number_of(episode.box);
  episode.outlasts_hits = true;
}

/// From `seed` as it is.
void start_from(const Seed& seed, Episode& episode, Start& start, const Refill& refill) {
  DisjunctRanking& ranking = episode.row->search().ranking;
  start = {.seed = refill.lanes.seeds.number_of(seed.position)};
  const bool wanted = seed.disjunct != RowSearch::kNoDisjunct && ranking.is_open(seed.disjunct);
  episode.disjunct = wanted ? seed.disjunct : ranking.draw(refill.random);
  episode.transform = seed.transform;
  episode.mutator = seed.origin;
}

class AdaptiveStrategy : public Strategy {
 public:
  explicit AdaptiveStrategy(const Plan& plan)
      : transfers_(!plan.property.ensemble.empty()),
        techniques_(plan.strategy.techniques),
        elites_(plan.strategy),
        tuner_(techniques_),
        dealer_(techniques_.grouping) {}

  Tuner* tuner() override { return &tuner_; }

  /// The ranks on a row have one set of elites.
  bool adopt(Row& row, const Seed& seed) override {
    RowSearch& search = row.search();
    if (seed.margin >= 0) return search.receive(seed);
    row.priority.note(seed.margin);
    row.account.note_margin(seed.margin);
    search.ranking.record(seed.disjunct, seed.margin);
    elites_of(row).add(search.corpus, seed);
    return true;
  }

  /// A thin hit at the centre is polished first.
  bool add_row(Row& row) override {
    const std::int64_t disjunct = row.search().ranking.leader();
    const float margin = row.search().ranking.best(disjunct);
    if (margin < 0 || margin >= kThinMargin) return true;
    row.search().inbox.push_back(
        {.position = row.domain()->centre(), .disjunct = disjunct, .margin = margin, .origin = "centre"});
    return false;
  }

  /// That is so once a hit has failed its replay, and where most of the way from the centre is in doubt.
  [[nodiscard]] bool needs_float32(const Row& row, const Pace& pace) const override {
    const float gap = row.priority.first_gap();
    return row.account.tally.unconfirmed > 0 || (gap > 0 && gap < 2 * pace.coarse_error);
  }

  Chunk refill(const Refill& refill) override {
    follows_up_ = refill.pace.reports_starts && !transfers_;
    dealer_.begin(refill);
    for (size_t dealt = 0; const int lane : refill.idle) {
      const bool settles_doubt = dealt < refill.doubts.size();
      if (!settles_doubt && refill.open.empty()) break;
      const LaneDealer::Turn turn =
          settles_doubt ? LaneDealer::Turn{*refill.doubts[dealt++]} : dealer_.deal(lane, refill);
      begin_episode(turn, settles_doubt, lane, refill);
      turn.row.priority.effort.granted += turn.row.account.for_whole_row(refill.episodes[lane].length);
    }
    Chunk chunk{
        .steps = refill.pace.steps,
        .coarse = refill.pace.has_coarse_steps &&
                  (refill.pace.mixes_precisions || std::ranges::none_of(refill.episodes, &Episode::precise))};
    if (chunk.steps == 1 && refill.pace.in_flight == 1) {
      chunk.ends_at_hits = std::ranges::none_of(refill.episodes, &Episode::outlasts_hits);
      chunk.looks_ahead = std::ranges::any_of(refill.episodes, &Episode::is_probing);
      chunk.observes = refill.episodes[0].steps_done % kStepsPerObservation == 0;
    }
    return chunk;
  }

  WantedPoints review(const LaneReport& report) override {
    WantedPoints wanted{.last = report.novel && elites_.novelty() > 0};
    if (!report.ended) return wanted;
    const Episode& episode = report.episode;
    Row& row = *episode.row;
    auto& state = row.strategy_state<RowState>();
    const float margin = report.best_margin;
    row.priority.effort.taken += row.account.for_whole_row(episode.steps_done);
    if (follows_up_ && (episode.mutator == kFirstMutator || episode.mutator == kFollowUpMutator))
      plan_follow_up(report, state);
    row.priority.note(margin);
    if (episode.leaves_doubt(margin)) {
      float& best = state.best_doubtful_margins.try_emplace(box_of(episode), MarginFunction::kUnreachable)
                        .first->second;
      wanted.best = margin > best;
      best = std::max(best, margin);
      return wanted;
    }
    if (techniques_.tuning)
      tuner_.learn(episode.arms, closed_share(row.account.tally.best_margin, margin), episode.steps_done);
    row.search().ranking.record(episode.disjunct, margin);
    const Contender contender{margin, episode.disjunct, episode.lineage};
    wanted.best = elites_of(row).wants(row.search().corpus, state.pending, contender);
    if (wanted.best) state.pending.push_back(contender);
    return wanted;
  }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    const Episode& episode = report.episode;
    Row& row = *episode.row;
    if (episode.is_outside) {
      row.priority.effort.taken += row.account.for_whole_row(episode.steps_done);
      if (techniques_.tuning) tuner_.learn(episode.arms, 0, episode.steps_done);
      row.strategy_state<RowState>().approaches.push_back(
          {.position = points.last, .disjunct = episode.disjunct, .origin = "approach"});
      return std::nullopt;
    }
    if (points.last) {
      const Seed novel{.position = points.last,
                       .disjunct = episode.disjunct,
                       .margin = MarginFunction::kUnreachable,
                       .energy = elites_.novelty(),
                       .novel = true,
                       .transform = episode.transform};
      elites_of(row).add(row.search().corpus, novel);
    }
    if (!points.best) return std::nullopt;
    Seed best{.position = points.best,
              .disjunct = episode.disjunct,
              .margin = report.best_margin,
              .energy = report.best_margin >= 0 ? kHitEnergy : 1,
              .transform = episode.transform,
              .lineage = episode.lineage};
    if (episode.leaves_doubt(best.margin)) {
      best.origin = episode.mutator;
      row.search().doubts[box_of(episode)] = std::move(best);  // each that is wanted beats those before it
      return std::nullopt;
    }
    row.strategy_state<RowState>().pending.clear();
    elites_of(row).add(row.search().corpus, best);
    const auto is_it = [&](const Seed& elite) { return elite.position == best.position; };
    const bool is_news = best.margin >= 0 || std::ranges::any_of(row.search().corpus.seeds(), is_it);
    return is_news ? std::optional(best) : std::nullopt;
  }

 private:
  [[nodiscard]] Elites elites_of(const Row& row) const { return elites_.after(row.priority.effort.taken); }

  /// Before the row's priority has noted the episode.
  static void plan_follow_up(const LaneReport& report, RowState& state) {
    constexpr float kLeastFirstGain = 0.75F;
    constexpr float kLeastGain = 0.1F;
    constexpr float kHalf = 0.5F;
    constexpr int kMostStalls = 2;
    constexpr std::int64_t kPatience = 4;  // other lanes take steps for the row meanwhile
    Priority& priority = report.episode.row->priority;
    const bool is_first = report.episode.mutator == kFirstMutator;
    const float gain = closed_share(is_first ? priority.centre() : priority.best(), report.best_margin);
    state.stalls = gain < kLeastGain ? state.stalls + 1 : 0;
    if (!is_first && gain < kHalf) state.follow_up_size *= kFollowUpShrinkage;
    state.wants_follow_up =
        report.best_margin < 0 && (is_first ? gain >= kLeastFirstGain : state.stalls < kMostStalls);
    priority.close_in(state.wants_follow_up ? kPatience * kFollowingUp.length : 0);
  }

  void begin_episode(const LaneDealer::Turn& turn, bool settles_doubt, int lane, const Refill& refill) {
    Row& row = turn.row;
    Episode& episode = refill.episodes[lane];
    Lane& own = refill.lanes.all[lane];
    episode = {.row = &row,
               .climbs = true,
               .polish_steps = kPolishSteps,
               .group = turn.group,
               .precise = settles_doubt || needs_float32(row, refill.pace),
               .lineage = static_cast<std::int64_t>(refill.random.bits())};
    if (auto& doubts = row.search().doubts; settles_doubt)
      start_from(doubts.extract(doubts.begin()).mapped(), episode, own.start, refill);
    EpisodeParameters parameters = settles_doubt ? kFinishing : choose_start(episode, own.start, refill);
    if (row.domain()->hull()->ball) {
      parameters.self_paced = false;  // on a sphere, a step size for each input would bend the gradient
      fit_to_ball(own.start, *row.domain(), refill);
      // Rounding into the ball has cost a hit its margin, or may do so.
      episode.outlasts_hits = settles_doubt || row.account.tally.unconfirmed > 0;
    }
    // The scores have turned before the label; or rounding to 16 bits has cost a hit its margin.
    if ((row.query().spec().heeds_labels || row.domain()->is_sound()) && row.account.tally.unconfirmed > 0)
      episode.outlasts_hits = true;
    episode.arms = parameters.arms;
    if (episode.probes || (episode.mutator == kFirstMutator && parameters.blends)) {
      aim_at_front(lane, refill);
    } else if (parameters.blends) {
      aim_around(lane, refill);
    } else {
      aim(lane, refill);
    }
    if (episode.is_outside) go_outside(episode, own, refill.lanes);
    own.blend = episode.aims_at_many ? kBlend * row.priority.first_gap() : 0;
    if (transfers_) {
      episode.length = kTransferSteps;
      own.schedule = {kTransferSize};
      own.rule = kHeavy;
    } else {
      const int steps = refill.pace.steps;  // it holds its lane for whole chunks anyway
      const int longest =
          episode.mutator == kFollowUpMutator ? parameters.length : longest_episode(row, refill);
      episode.length = (std::min(parameters.length, longest) + steps - 1) / steps * steps;
      if (turn.leader != nullptr) follow(*turn.leader, episode);
      own.schedule = parameters.self_paced ? StepSchedule{1} : StepSchedule{parameters.size, episode.length};
      own.rule = parameters.self_paced ? kSelfPaced : StepRule{};
      own.rule.persistence = parameters.persistence;
      if (parameters.self_paced) own.rule.stride = std::min(parameters.size, StepRule::kLongestStride);
    }
    own.annealing = annealing_from(parameters.temperatures, episode.length);
  }

  /// These four each set the episode's disjunct, transform and mutator too.
  EpisodeParameters choose_start(Episode& episode, Start& start, const Refill& refill) const {
    Row& row = *episode.row;
    Random& random = refill.random;
    const bool has_mail = !row.search().inbox.empty();
    episode.probes = std::exchange(row.search().owes_probe, false);
    if (episode.probes) return start_first_pass(episode, start, refill);
    if (row.search().has_urgent_mail()) {
      if (row.account.is_home) row.priority.postpone_first_pass();
      start_from_inbox(episode, start, refill);
      return tuner_.draw(/*seeded=*/true, random);
    }
    if (row.account.is_home && row.priority.effort.visits < row.account.first_pass.boxes)
      return start_first_pass(episode, start, refill);
    if (std::optional<EpisodeParameters> parameters = start_follow_up(episode, start, refill))
      return *parameters;
    if (std::vector<Seed>& due = row.strategy_state<RowState>().approaches; !due.empty()) {
      start_from(due.back(), episode, start, refill);
      due.pop_back();
      return tuner_.approach();
    }
    if (has_mail && random.chance(kImportShare)) {
      start_from_inbox(episode, start, refill);
      return kImporting;
    }
    if (row.query().has_targets())
      row.search().corpus.remove_if(
          [&](const Seed& seed) { return !row.search().ranking.is_open(seed.disjunct); });
    Random of_group(episode.group.value_or(0));
    Random& settings = episode.group ? of_group : random;
    if (const double energy = row.search().corpus.energy();
        settings.uniform() * (energy + kRestartEnergy) < energy)
      return start_from_corpus(episode, start, refill, settings);
    start = {Start::Move::kScatter};
    episode.disjunct = row.search().ranking.draw(random);
    if (row.domain()->has_transforms())
      episode.transform = mutators::any_transform(row.domain()->limits(), random);
    episode.mutator = "restart";
    return tuner_.draw(/*seeded=*/false, settings);
  }

  EpisodeParameters start_first_pass(Episode& episode, Start& start, const Refill& refill) const {
    Row& row = *episode.row;
    const bool one_box = row.query().disjuncts().share_one_box();
    const std::int64_t visit = row.priority.effort.visits++;
    start = {.seed = refill.lanes.seeds.number_of(
                 row.search().unchecked_sample ? row.search().unchecked_sample : row.domain()->centre())};
    episode.disjunct = one_box ? row.search().ranking.leader() : visit;
    if (!row.search().ranking.is_open(episode.disjunct))
      episode.disjunct = row.search().ranking.draw(refill.random);
    episode.mutator = kFirstMutator;
    EpisodeParameters parameters = kFirstPass;
    parameters.length = row.account.first_pass.steps();
    parameters.blends = techniques_.blending;
    // Smoothing needs spreads, which would cost a large model as much as an easy row does.
    if (!techniques_.smoothing || refill.pace.reports_starts) parameters.temperatures = kJumpsOnly;
    return parameters;
  }

  static std::optional<EpisodeParameters> start_follow_up(Episode& episode, Start& start,
                                                          const Refill& refill) {
    Row& row = *episode.row;
    auto& state = row.strategy_state<RowState>();
    const std::span<const Seed> seeds = row.search().corpus.seeds();
    if (seeds.empty() || !std::exchange(state.wants_follow_up, false)) return std::nullopt;
    const Seed& best = *std::ranges::max_element(seeds, {}, &Seed::margin);
    start_from(best, episode, start, refill);
    episode.mutator = kFollowUpMutator;
    episode.lineage = best.lineage;
    EpisodeParameters parameters = kFollowingUp;
    parameters.size = state.follow_up_size;
    return parameters;
  }

  static void start_from_inbox(Episode& episode, Start& start, const Refill& refill) {
    start_from(episode.row->search().inbox.back(), episode, start, refill);
    episode.row->search().inbox.pop_back();
  }

  EpisodeParameters start_from_corpus(Episode& episode, Start& start, const Refill& refill,
                                      Random& settings) const {
    Row& row = *episode.row;
    Random& random = refill.random;
    const size_t index = row.search().corpus.draw_index(random);
    const Seed& seed = row.search().corpus.seeds()[index];
    using Move = EpisodeParameters::Move;
    const Domain& domain = *row.domain();
    const bool may_move = !seed.novel && !transfers_;
    const EpisodeParameters parameters =
        tuner_.draw_for_elite(may_move && can_splice(domain), may_move && can_widen(domain), settings);
    start = {.seed = parameters.move == Move::kSplice
                         ? refill.lanes.seeds.add(spliced(seed, row.search().corpus, domain.frame(), random))
                         : refill.lanes.seeds.number_of(seed.position)};
    if (parameters.move == Move::kJitter) start = {Start::Move::kNoise, start.seed, parameters.jitter};
    episode.is_outside = parameters.move == Move::kWiden;
    episode.disjunct = seed.disjunct;
    episode.transform = seed.transform;
    if (row.domain()->has_transforms() && random.chance(kNudgeShare)) {
      const TransformLimits& limits = row.domain()->limits();
      const std::vector<size_t> free = limits.free();
      mutators::nudge(episode.transform, free[random.below(free.size())], limits, random);
    }
    constexpr std::array kMutators = {"refine", "splice", "widen"};
    episode.mutator = seed.novel ? "explore" : kMutators.at(static_cast<size_t>(parameters.move));
    if (!seed.novel) {
      episode.lineage = seed.lineage;
      row.search().corpus.note_try(index);
    }
    return parameters;
  }

  bool transfers_;
  bool follows_up_ = false;
  Techniques techniques_;
  Elites elites_;
  Tuner tuner_;
  LaneDealer dealer_;
};

}  // namespace

std::unique_ptr<Strategy> make_adaptive_strategy(const Plan& plan) {
  return std::make_unique<AdaptiveStrategy>(plan);
}

}  // namespace harrow
