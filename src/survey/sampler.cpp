#include "survey/sampler.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "model/neurons.h"
#include "problem/binding.h"
#include "support/error.h"
#include "support/random.h"

namespace harrow {
namespace {

constexpr size_t kBatchFloats = size_t{1} << 22;
constexpr size_t kBatchPoints = 256;

/// Gathers points into batches, and holds one model at a time.
class Batcher {
 public:
  Batcher(const Plan& plan, const Hardware& hardware, const std::function<void(const Batch&)>& visit)
      : plan_(plan), hardware_(hardware), visit_(visit), cache_(plan) {}

  /// Makes the row's model the current one. Throws InputError.
  std::shared_ptr<const Query> open(const Instance& instance) {
    if (!instance.error.empty()) throw InputError(instance.error);
    std::shared_ptr<const Query> query = cache_.query_of(instance);
    if (use_of(instance, query->spec()) == use_) return query;
    flush();
    use_.clear();
    ensemble_.reset();
    blaming(instance.vnnlib, [&] {
      ensemble_.emplace(cache_, instance.models(), std::vector{query.get()}, plan_, hardware_);
    });
    ensemble_->verify();
    const Ensemble& ensemble = *ensemble_;
    if (ensemble.choice().name == "ort")
      reject(ensemble.model().name(), "its neurons cannot be read ({})", ensemble.choice().reason);
    key_ = model_key(ensemble.model().hash(), layer_widths(ensemble.graph()));
    use_ = use_of(instance, query->spec());
    return query;
  }

  template <typename Point>
  void add(const Point& point, std::int64_t label) {
    if (label != label_ || count_ == kBatchPoints || points_.size() >= kBatchFloats) flush();
    label_ = label;
    points_.insert(points_.end(), point.begin(), point.end());
    ++count_;
  }

  void flush() {
    if (count_ > 0) visit_({*ensemble_, key_, label_, static_cast<int>(count_), points_});
    points_.clear();
    count_ = 0;
  }

 private:
  const Plan& plan_;
  const Hardware& hardware_;
  const std::function<void(const Batch&)>& visit_;
  InputCache cache_;
  std::string use_, key_;
  std::optional<Ensemble> ensemble_;
  std::int64_t label_ = kNoLabel;
  size_t count_ = 0;
  std::vector<float> points_;
};

void add_points(const Query& query, int row, Batcher& batcher) {
  if (query.origin()) return batcher.add(query.origin()->point(), query.label());
  if (query.is_vacuous()) return batcher.add(point_in(*query.hull(), *query.centre()), query.label());
  Random random(row);
  std::vector<float> position(query.spec().inputs);
  for (int i = 0; i < Sampler::kPointsPerBox; ++i) {
    std::ranges::generate(position, [&] { return random.uniform(); });
    batcher.add(point_in(*query.box(query.disjuncts().at(random.below(query.disjuncts().count()))), position),
                query.label());
  }
}

}  // namespace

std::string model_key(const std::string& xxh128, const std::vector<int>& layers) {
  return xxh128 + to_string(Shape(layers.begin(), layers.end()));
}

Sampler::Sampler(Cluster& cluster, std::span<const Instance> instances, const Plan& plan,
                 const Hardware& hardware)
    : cluster_(cluster),
      instances_(instances),
      plan_{.source = {.wiring = plan.source.wiring}, .resources = {.engine = plan.resources.engine}},
      hardware_(hardware) {
  std::vector<std::tuple<std::filesystem::path, std::int64_t, int>> order;
  for (int row = 0; row < std::ssize(instances); ++row) {
    const Instance& instance = instances[row];
    order.emplace_back(instance.onnx_path, has_data() ? sample_of(instance).label : 0, row);
  }
  std::ranges::sort(order);
  const auto border = [&](int rank) { return order.size() * rank / cluster.size(); };
  for (size_t i = border(cluster.rank()); i < border(cluster.rank() + 1); ++i)
    rows_.push_back(std::get<2>(order[i]));
}

void Sampler::for_each(const std::function<void(const Batch&)>& visit) {
  std::set<std::string> faults;
  cluster_.together_here([&] {
    Batcher batcher(plan_, hardware_, visit);
    for (const int row : rows_) {
      cluster_.keep_alive();
      if (must_stop_()) {
        faults.insert(kCutShort);
        break;
      }
      std::shared_ptr<const Query> query;
      try {
        query = batcher.open(instances_[row]);
      } catch (const InputError& fault) {
        faults.insert(fault.what());
      }
      if (query) add_points(*query, row, batcher);
    }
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
