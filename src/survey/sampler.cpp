#include "survey/sampler.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>

#include "model/neurons.h"
#include "problem/binding.h"
#include "support/error.h"
#include "support/random.h"
#include "support/shuffle.h"
#include "support/stopwatch.h"

namespace harrow {
namespace {

constexpr size_t kBatchFloats = size_t{1} << 22;

/// So few that a batch ends soon after its time is up.
size_t points_for_a_batch(const Dimensions& size) {
  constexpr double kFlops = 1e9;
  constexpr size_t kTile = 16;
  return size.is_large()
             ? 4
             : kTile * static_cast<size_t>(std::clamp(kFlops / (size.flops + 1) / kTile, 1.0, 16.0));
}

/// Gathers points into batches, and holds one model at a time.
class Batcher {
 public:
  Batcher(InputCache& cache, const Plan& plan, const Hardware& hardware, bool mixes_labels,
          const std::function<void(const Batch&)>& visit)
      : plan_(plan), hardware_(hardware), mixes_labels_(mixes_labels), visit_(visit), cache_(cache) {}

  /// Makes the row's model the current one. Throws InputError.
  std::shared_ptr<const Query> open(const Instance& instance) {
    if (!instance.error.empty()) throw InputError(instance.error);
    std::shared_ptr<const Query> query = cache_.query_of(instance);
    if (use_of(instance, query->spec()) == use_) return readable(query);
    flush();
    use_.clear();
    ensemble_.reset();
    blaming(instance.vnnlib, [&] {
      ensemble_.emplace(cache_, instance.models(), std::vector{query.get()}, plan_, hardware_);
    });
    ensemble_->verify();
    const Ensemble& ensemble = *ensemble_;
    use_ = use_of(instance, query->spec());
    if (ensemble.choice().runs_graph())
      key_ = model_key(ensemble.model().hash(), layer_widths(ensemble.graph()));
    most_ = points_for_a_batch(ensemble.engine().dimensions());
    return readable(query);
  }

  template <typename Point>
  void add(const Point& point, std::int64_t label) {
    if (!mixes_labels_ && !labels_.empty() && label != labels_.back()) flush();
    points_.insert(points_.end(), point.begin(), point.end());
    labels_.push_back(label);
    if (labels_.size() == most_ || points_.size() >= kBatchFloats) flush();
  }

  void flush() {
    if (!labels_.empty()) visit_({*ensemble_, key_, labels_, static_cast<int>(labels_.size()), points_});
    points_.clear();
    labels_.clear();
  }

 private:
  [[nodiscard]] std::shared_ptr<const Query> readable(std::shared_ptr<const Query> query) const {
    const Ensemble& ensemble = ensemble_.value();
    if (!ensemble.choice().runs_graph())
      reject(ensemble.model().name(), "its neurons cannot be read ({})", ensemble.choice().reason);
    return query;
  }

  const Plan& plan_;
  const Hardware& hardware_;
  bool mixes_labels_;
  const std::function<void(const Batch&)>& visit_;
  InputCache& cache_;
  std::string use_, key_;
  std::optional<Ensemble> ensemble_;
  size_t most_ = 1;
  std::vector<std::int64_t> labels_;
  std::vector<float> points_;
};

}  // namespace

/// One walk over some of a rank's rows.
class Sampler::Visit {
 public:
  Visit(Sampler& sampler, Batcher& batcher, std::set<std::string>& faults)
      : sampler_(sampler), batcher_(batcher), faults_(faults) {}

  /// Adds a row's sample, or the points of its box from number `first` up to `end`: one, and more while
  /// `is_spent` says no. Returns false if the run must end.
  bool add(int row, int first, int end, const std::function<bool()>& is_spent) {
    sampler_.cluster_.keep_alive();
    if (sampler_.must_stop_()) {
      faults_.insert(kCutShort);
      return false;
    }
    std::shared_ptr<const Query> query;
    try {
      query = batcher_.open(sampler_.instances_[row]);
    } catch (const InputError& fault) {
      faults_.insert(fault.what());
      return true;
    }
    if (query->origin() || query->is_vacuous()) {
      if (first > 0) return true;
      query->origin() ? take(query->origin()->point(), *query)
                      : take(point_in(*query->hull(), *query->centre()), *query);
      return true;
    }
    Random random(row + first * sampler_.instances_.size());
    std::vector<float> position(query->spec().inputs);
    for (int i = first; i < end && (i == first || !is_spent()); ++i) {
      std::ranges::generate(position, [&] { return random.uniform(); });
      take(point_in(*query->box(query->disjuncts().at(random.below(query->disjuncts().count()))), position),
           *query);
    }
    return true;
  }

  /// Goes round the `rows` of one model with ever more points of each box, until `is_spent` says so.
  bool add_some(std::span<const int> rows, const std::function<bool()>& is_spent) {
    constexpr std::array kEnds = {4, 16, 64, kPointsPerBox};
    const double before = points_;
    int first = 0;
    for (const int end : std::span(kEnds).first(sampler_.has_data() ? 1 : kEnds.size())) {
      for (size_t i = 0; i < rows.size() && (i + first == 0 || !is_spent()); ++i) {
        if (!add(rows[i], first, end, is_spent)) return false;
      }
      if (points_ == before) break;  // all are at fault
      first = end;
    }
    batcher_.flush();
    return true;
  }

  [[nodiscard]] double points() const { return points_; }

 private:
  template <typename Point>
  void take(const Point& point, const Query& query) {
    batcher_.add(point, query.label());
    ++points_;
  }

  Sampler& sampler_;
  Batcher& batcher_;
  std::set<std::string>& faults_;
  double points_ = 0;
};

std::string model_key(const std::string& xxh128, const std::vector<int>& layers) {
  return xxh128 + to_string(Shape(layers.begin(), layers.end()));
}

Sampler::Sampler(Cluster& cluster, std::span<const Instance> instances, const Plan& plan,
                 const Hardware& hardware, std::shared_ptr<InputCache> files)
    : cluster_(cluster),
      instances_(instances),
      plan_{.source = {.wiring = plan.source.wiring}, .resources = {.engine = plan.resources.engine}},
      hardware_(hardware),
      files_(files ? std::move(files) : std::make_shared<InputCache>(plan_)) {
  std::vector<std::tuple<std::string_view, std::int64_t, int>> order;
  for (int row = 0; row < std::ssize(instances); ++row) {
    const Instance& instance = instances[row];
    order.emplace_back(instance.onnx_path, has_data() ? sample_of(instance).label : 0, row);
  }
  std::ranges::sort(order);
  const auto border = [&](int rank) { return order.size() * rank / cluster.size(); };
  for (size_t i = border(cluster.rank()); i < border(cluster.rank() + 1); ++i)
    rows_.push_back(std::get<2>(order[i]));
}

std::vector<std::vector<int>> Sampler::mixed_rows() const {
  std::vector<int> rows = rows_;
  Random random(1);
  shuffle(rows, random);
  std::map<std::filesystem::path, std::map<std::int64_t, int>> seen;  // by model and label
  std::map<std::filesystem::path, std::multimap<int, int>> by_turn;
  for (const int row : rows) {
    const Instance& instance = instances_[row];
    const int turn = seen[instance.onnx_path][has_data() ? sample_of(instance).label : 0]++;
    by_turn[instance.onnx_path].emplace(turn, row);
  }
  std::vector<std::vector<int>> models;
  for (const auto& [model, turns] : by_turn) {
    std::vector<int>& own = models.emplace_back();
    for (const auto& [turn, row] : turns) own.push_back(row);
  }
  return models;
}

void Sampler::for_each(const std::function<void(const Batch&)>& visit) {
  run(/*mixes_labels=*/false, visit, [&](Visit& walk) {
    for (const int row : rows_) {
      if (!walk.add(row, 0, kPointsPerBox, [] { return false; })) break;
    }
  });
}

void Sampler::for_some(const Allowance& allowance, const std::function<void(const Batch&)>& visit) {
  const Stopwatch clock;
  bool skips = false;
  run(/*mixes_labels=*/true, visit, [&](Visit& walk) {
    const std::vector<std::vector<int>> models = mixed_rows();
    for (size_t model = 0; model < models.size(); ++model) {
      skips = model > 0 && clock.seconds() >= allowance.seconds;
      const auto left = static_cast<double>(models.size() - model);
      const double points = walk.points() + (allowance.points - walk.points()) / left;
      const double seconds = clock.seconds() + (allowance.seconds - clock.seconds()) / left;
      const auto is_spent = [&] { return walk.points() >= points || clock.seconds() >= seconds; };
      if (skips || !walk.add_some(models[model], is_spent)) break;
    }
  });
  has_skipped_a_model_ = std::ranges::count(cluster_.gather(skips ? "skips" : ""), "skips") > 0;
}

void Sampler::run(bool mixes_labels, const std::function<void(const Batch&)>& visit,
                  const std::function<void(Visit&)>& walk) {
  std::set<std::string> faults;
  cluster_.together_here([&] {
    Batcher batcher(*files_, plan_, hardware_, mixes_labels, visit);
    Visit own(*this, batcher, faults);
    walk(own);
    batcher.flush();
  });
  std::string own;
  for (const std::string& fault : faults) own += fault + '\0';
  for (const std::string& theirs : cluster_.gather(own)) {
    std::istringstream stream(theirs);
    for (std::string fault; std::getline(stream, fault, '\0');) faults.insert(fault);
  }
  faults_.assign(faults.begin(), faults.end());
}

}  // namespace harrow
