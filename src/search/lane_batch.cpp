#include "search/lane_batch.h"

#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "search/centre.h"
#include "search/host_limits.h"
#include "stepper/starts.h"

namespace harrow {

LaneBatch::LaneBatch(const Shared& model, std::unique_ptr<Stepper> stepper, const Pace& pace)
    : model_(model),
      pace_(pace),
      lanes_(pace.lanes, model.engine.dimensions().inputs),
      stepper_(std::move(stepper)),
      episodes_(pace.lanes),
      idle_(pace.lanes) {
  std::iota(idle_.begin(), idle_.end(), 0);
}

void LaneBatch::free_unwanted_lanes() {
  const auto is_unwanted = [&](int lane) {
    return episodes_[lane].row != nullptr && !episodes_[lane].row->wants_lanes();
  };
  std::erase_if(polishing_, [&](const Hit& hit) { return is_unwanted(hit.lane); });
  for (int lane = 0; lane < lanes_.count(); ++lane) {
    if (!is_unwanted(lane)) continue;
    episodes_[lane] = {};
    idle_.push_back(lane);
  }
}

void LaneBatch::list_rows(std::vector<const Row*>& rows) const {
  for (const Episode& episode : episodes_) {
    if (episode.row != nullptr) rows.push_back(episode.row);
  }
}

int LaneBatch::launch(const Demand& demand) {
  SearchContext& context = model_.context;
  constexpr size_t kSpareEntries = 64;
  constexpr size_t kSpareFloats = 1 << 20;
  lanes_.trim_tables(std::max(pace_.spare_entries, std::min(kSpareEntries, kSpareFloats / lanes_.inputs)));
  const Refill refill{idle_,         demand.rows,    episodes_,    lanes_,       pace_,
                      model_.engine, context.random, context.pool, demand.doubts};
  Chunk chunk = model_.strategy.refill(refill);

  lanes_.fresh.clear();
  std::vector<int> unaimed;
  std::erase_if(idle_, [&](int lane) {
    const Row* row = episodes_[lane].row;
    if (row == nullptr) return false;
    lanes_.fresh.push_back(lane);
    lanes_.precise[lane] = episodes_[lane].precise;
    Lane& own = lanes_.all[lane];
    own.random = CounterRandom(context.random.bits());
    const Criterion& criterion = model_.coverage.criterion;
    own.set = criterion.labels.empty() ? 0 : criterion.set_of(row->query().label());
    if (episodes_[lane].is_outside) own.set = kUnobserved;
    if (episodes_[lane].aims_at_nearest) unaimed.push_back(lane);
    return true;
  });
  aim_at_nearest(unaimed, refill);
  if (chunk.gradients) assign_spreads();
  if (has_limits_beyond_boxes(context.plan.region)) {
    for (const int lane : lanes_.fresh)
      apply_host_limits(episodes_[lane], lanes_, lanes_.all[lane], chunk.gradients,
                        model_.oracle.model().input_types);
  }
  for (const int lane : idle_) {  // a step needs a box, so a lane that has never had one copies another
    if (!chunk.gradients || lanes_.all[lane].box != kNoEntry) continue;
    lanes_.all[lane] = lanes_.all[lanes_.fresh.at(0)];
    lanes_.fresh.push_back(lane);
  }
  chunk.sharp_bends = all_episodes([](const Lane& lane) { return lane.annealing.first.bends == 0; });
  stepper_->launch(lanes_, chunk, model_.coverage);
  running_ = chunk;
  return chunk.steps;
}

bool LaneBatch::all_episodes(bool (*holds)(const Lane&)) const {
  for (int lane = 0; lane < lanes_.count(); ++lane) {
    if (episodes_[lane].row != nullptr && !holds(lanes_.all[lane])) return false;
  }
  return true;
}

void LaneBatch::take_probe(int lane, const Outcome& outcome, Harvest& harvest) {
  Row& row = *episodes_[lane].row;
  const auto width = static_cast<size_t>(model_.engine.dimensions().outputs);
  const std::span<const float> outputs = std::span(outcome.start_outputs).subspan(lane * width, width);
  const Floats& sample = row.search().unchecked_sample;
  const double margin =
      note_centre(row, point_in(*row.domain()->hull(), sample ? *sample : *row.domain()->centre()), outputs)
          .margin;
  if (sample) check_sample(row, outputs, model_.oracle);
  if (!row.is_open()) return;
  if (episodes_[lane].error == 0) row.account.note_margin(margin);
  episodes_[lane].has_hunch =
      !outcome.gains_ahead.empty() && model_.hunches.follows(margin, outcome.gains_ahead[lane]);
  if (episodes_[lane].has_hunch)
    harvest.candidates.push_back(
        candidate_of({lane, MarginFunction::kUnreachable, outcome.positions_ahead[lane]}));
}

/// A row's are measured once, in the box of its first episode that smooths a kink.
void LaneBatch::assign_spreads() {
  const Dimensions& size = model_.engine.dimensions();
  std::vector<int> waiting;
  std::set<const Row*> seen;
  std::vector<Row*> rows;
  std::vector<const Box*> boxes;
  const auto assign = [&](int lane) {
    lanes_.all[lane].spreads = lanes_.spreads.number_of(episodes_[lane].row->search().spreads);
  };
  for (const int lane : lanes_.fresh) {
    const Episode& episode = episodes_[lane];
    lanes_.all[lane].spreads = kNoEntry;
    if (!lanes_.all[lane].annealing.first.smooth_any(size.kinks)) continue;
    if (episode.row->search().spreads) {
      assign(lane);
      continue;
    }
    // A cast passes the gradient on at any width.
    const auto needs_width = [&](const Kink& kink) {
      return !kink.is_cast && lanes_.all[lane].annealing.first.of(kink) > 0;
    };
    if (size.is_large() && std::ranges::none_of(size.kinks, needs_width)) {
      lanes_.all[lane].spreads = lanes_.spreads.add(std::vector(size.kinks.size(), 1.0F));
      continue;
    }
    waiting.push_back(lane);
    if (!seen.insert(episode.row).second) continue;
    rows.push_back(episode.row);
    boxes.push_back((episode.is_outside ? episode.row->domain()->hull() : episode.box).get());
  }
  const std::vector<Floats> spreads = measure_spreads(model_.engine, boxes, model_.context.random);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i]->search().spreads = spreads[i];
    rows[i]->account.note_evaluations(corners_for_spreads(size));
  }
  std::ranges::for_each(waiting, assign);
}

void LaneBatch::collect(Harvest& harvest) {
  const Chunk chunk = std::exchange(running_, std::nullopt).value();
  Outcome& outcome = stepper_->finish();
  if (!outcome.notice.empty()) model_.context.output.notices.push_back(Notice::note(outcome.notice));
  model_.coverage.admit(outcome.observation);

  std::vector<Hit> earlier = std::exchange(polishing_, {});
  readings_.clear();
  hits_.clear();
  nonfinite_.clear();
  const size_t were_idle = idle_.size();
  for (int lane = 0; lane < lanes_.count(); ++lane) {
    Episode& episode = episodes_[lane];
    if (chunk.coarse && !episode.precise) episode.error = pace_.coarse_error;
    if (std::exchange(episode.has_hunch, false)) model_.hunches.note_miss();
    if (episode.is_probing() && episode.row->is_open()) take_probe(lane, outcome, harvest);
  }
  for (int lane = 0; lane < lanes_.count(); ++lane) {
    Episode& episode = episodes_[lane];
    if (episode.row == nullptr) continue;
    episode.steps_done += chunk.steps;
    episode.row->account.note_evaluations(chunk.steps);
    if (!episode.row->is_open()) continue;
    if (!episode.is_outside) {
      take_margin(lane, chunk.steps, outcome);
    } else if (episode.steps_done >= episode.length) {
      idle_.push_back(lane);
      readings_.push_back({lane, MarginFunction::kUnreachable, /*ended=*/true, WantedPoints{.last = true}});
      note_yield(episode, /*is_hit=*/false);
    }
  }
  try {
    read_points(outcome, harvest);
  } catch (const OutOfDeviceMemory&) {
    polishing_ = std::move(earlier);
    throw;
  }
  for (const int lane : std::span(idle_).subspan(were_idle)) episodes_[lane].row = nullptr;
  stepper_->report(model_.context.device_counts);
}

void LaneBatch::take_margin(int lane, int steps, const Outcome& outcome) {
  Episode& episode = episodes_[lane];
  if (outcome.nonfinite[lane] != 0 && wants_nonfinite(*episode.row)) nonfinite_.push_back(lane);
  if (episode.error > 0 && pace_.hidden_gain() > 0 && !outcome.moving.empty() && outcome.moving[lane] != 0)
    episode.row->priority.note_slope();
  const float margin = outcome.best_margins[lane];
  if (margin < 0 && !episode.leaves_doubt(margin) && !model_.context.plan.region.is_checked_on_host())
    episode.row->account.note_passing_margin(margin);
  if (episode.aims_at_many)
    episode.disjunct =
        lanes_.margin_functions[lanes_.all[lane].margin_function].disjuncts[outcome.best_alternatives[lane]];
  const bool deepens = episode.outlasts_hits && episode.steps_done < episode.length;
  if (margin >= 0 && (deepens || (margin < kThinMargin && episode.polish_steps > 0))) {
    if (!deepens) episode.polish_steps -= steps;
    polishing_.push_back({lane, margin});
    if (outcome.observation.novel[lane] != 0) review(lane, /*ended=*/false, outcome);
  } else if (const bool ended = margin >= 0 || episode.steps_done >= episode.length;
             ended || outcome.observation.novel[lane] != 0) {
    review(lane, ended, outcome);
  }
}

void LaneBatch::review(int lane, bool ended, const Outcome& outcome) {
  const float margin = outcome.best_margins[lane];
  if (ended) idle_.push_back(lane);
  if (ended && episodes_[lane].row->domain()->is_checked_on_host()) {
    readings_.push_back({lane, margin, ended, std::nullopt});
    return;
  }
  const WantedPoints wanted = model_.strategy.review(report_of(lane, margin, ended, outcome));
  if (wanted.best || wanted.last) readings_.push_back({lane, margin, ended, wanted});
  if (ended && end_episode(lane, margin)) hits_.push_back({lane, margin});
}

LaneReport LaneBatch::report_of(int lane, float margin, bool ended, const Outcome& outcome) const {
  const CoverageObservation& observation = outcome.observation;
  return {episodes_[lane], margin, ended, observation.novel[lane] != 0,
          observation.distances.empty() ? 0 : observation.distances[lane]};
}

/// Returns whether the lane's best point is worth a replay.
bool LaneBatch::end_episode(int lane, float margin) {
  const Episode& episode = episodes_[lane];
  Row& row = *episode.row;
  // What float32 adds to a coarse margin is no gain.
  if (episode.repeats_parent) row.account.note_margin(margin);
  model_.trust.note_episode(row, episode.climbs, margin, pace_.hidden_gain());
  Effort& effort = row.priority.effort;
  if (episode.climbs) row.priority.note_climb(margin);
  // One that leaves a doubt has shown nothing yet; that which settles it counts in its place.
  const bool is_whole = margin >= 0 || episode.steps_done >= row.account.first_pass.steps();
  if (episode.climbs && is_whole && !episode.leaves_doubt(margin)) ++effort.climbs;
  if (!episode.climbs) effort.points += episode.steps_done;
  if (!episode.leaves_doubt(margin)) row.account.note_margin(margin);
  if (margin >= 0) ++row.account.tally.violating_lanes;
  note_yield(episode, margin >= 0);
  return is_worth_replay(row, margin, model_.context.random);
}

void LaneBatch::note_yield(const Episode& episode, bool is_hit) const {
  Yield& yield = model_.context.yields.of(episode.mutator);
  ++yield.episodes;
  yield.evaluations += episode.steps_done;
  yield.hits += is_hit ? 1 : 0;
}

/// On an easy spec every lane of a large batch hits. Few more are read than its row or target can use. Hits
/// with the same margin are likely to be the same corner, so such repeats come last.
void LaneBatch::keep_deepest(std::vector<Hit>& hits) const {
  constexpr double kSpareHits = 64;
  if (hits.empty()) return;
  std::ranges::stable_sort(hits, std::greater(), &Hit::margin);
  std::set<std::pair<const Row*, float>> seen;
  std::vector<bool> repeats(episodes_.size());
  for (const Hit& hit : hits) repeats[hit.lane] = !seen.emplace(episodes_[hit.lane].row, hit.margin).second;
  std::ranges::stable_partition(hits, [&](const Hit& hit) { return !repeats[hit.lane]; });
  std::map<std::pair<const Row*, std::int64_t>, double> counts;
  std::erase_if(hits, [&](const Hit& hit) {
    const Episode& episode = episodes_[hit.lane];
    const auto targets = static_cast<double>(episode.row->query().targets().size());
    return ++counts[{episode.row, targets > 0 ? episode.disjunct : 0}] >
           kSpareHits + std::max(targets, 1.0) * static_cast<double>(model_.context.plan.stop.quota);
  });
}

/// Fetches all points that are wanted in one call.
void LaneBatch::read_points(const Outcome& outcome, Harvest& harvest) {
  std::vector<PointRequest> requests;
  for (std::vector<Hit>* hits : {&hits_, &polishing_}) {
    keep_deepest(*hits);
    for (const Hit& hit : *hits) requests.push_back({hit.lane, /*best=*/true});
  }
  for (const int lane : nonfinite_) requests.push_back({lane, /*best=*/false});
  constexpr WantedPoints kBoth{true, true};
  for (const Reading& reading : readings_) {
    if (reading.wanted.value_or(kBoth).best) requests.push_back({reading.lane, /*best=*/true});
    if (reading.wanted.value_or(kBoth).last) requests.push_back({reading.lane, /*best=*/false});
  }
  if (requests.empty()) return;
  std::vector<std::vector<float>> positions = stepper_->read(requests);
  auto next_position = [&, next = size_t{0}]() mutable {
    const int lane = requests[next].lane;
    convert_position(lanes_, lanes_.all[lane], *episodes_[lane].box, positions[next]);
    return share(std::move(positions[next++]));
  };
  for (Hit& hit : hits_) {
    hit.position = next_position();
    harvest.candidates.push_back(candidate_of(hit));
  }
  for (Hit& hit : polishing_) hit.position = next_position();
  for (const int lane : nonfinite_) {
    harvest.candidates.push_back(candidate_of({lane, MarginFunction::kUnreachable, next_position()}));
    harvest.candidates.back().nonfinite = true;
  }
  for (const Reading& reading : readings_) {
    LanePoints points;
    if (reading.wanted.value_or(kBoth).best) points.best = next_position();
    if (reading.wanted.value_or(kBoth).last) points.last = next_position();
    pass_on(reading, std::move(points), outcome, harvest);
  }
}

void LaneBatch::pass_on(const Reading& reading, LanePoints points, const Outcome& outcome, Harvest& harvest) {
  const Episode& episode = episodes_[reading.lane];
  LaneReport report = report_of(reading.lane, reading.margin, reading.ended, outcome);
  if (!reading.wanted) {
    if (!meets_host_limits(episode, *points.best, model_.oracle.model().input_types))
      report.best_margin = MarginFunction::kUnreachable;
    const WantedPoints wanted = model_.strategy.review(report);
    if (end_episode(reading.lane, report.best_margin))
      harvest.candidates.push_back(candidate_of({reading.lane, report.best_margin, points.best}));
    if (!wanted.best) points.best = nullptr;
    if (!wanted.last) points.last = nullptr;
  }
  if (!points.best && !points.last) return;
  if (std::optional<Seed> seed = model_.strategy.keep(report, points))
    harvest.seeds.push_back({episode.row->index(), std::move(*seed)});
}

Candidate LaneBatch::candidate_of(const Hit& hit) const {
  const Episode& episode = episodes_[hit.lane];
  return {episode.row, episode.box, hit.position, hit.margin, episode.mutator, episode.transform};
}

void LaneBatch::offer_unfinished_hits(const std::function<bool(const Row&)>& leaving,
                                      Harvest& harvest) const {
  for (const Hit& hit : polishing_) {
    if (leaving(*episodes_[hit.lane].row)) harvest.candidates.push_back(candidate_of(hit));
  }
}

void LaneBatch::settle(Harvest& harvest) {
  for (const Hit& hit : std::exchange(polishing_, {})) {
    if (!episodes_[hit.lane].row->is_open()) continue;
    if (end_episode(hit.lane, hit.margin)) harvest.candidates.push_back(candidate_of(hit));
    episodes_[hit.lane] = {};
    idle_.push_back(hit.lane);
  }
}

}  // namespace harrow
