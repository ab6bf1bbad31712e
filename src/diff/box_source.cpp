#include <algorithm>

#include "diff/net_file.h"
#include "diff/source.h"
#include "problem/binding.h"
#include "stepper/mutators.h"
#include "support/error.h"

namespace harrow::diff {
namespace {

constexpr float kRestartShare = 0.2F;

/// The largest difference between the elements of two answers; infinite where only one is NaN, or their sizes
/// differ.
double distance_between(const Reply& first, const Reply& second) {
  const std::vector<double> left = flatten(first.tensors);
  const std::vector<double> right = flatten(second.tensors);
  double largest = left.size() == right.size() ? 0 : kInfinity;
  for (size_t i = 0; i < left.size() && std::isfinite(largest); ++i) {
    if (left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i]))) continue;
    largest = std::isnan(left[i] - right[i]) ? kInfinity : std::max(largest, std::abs(left[i] - right[i]));
  }
  return largest;
}

/// Climbs the distance without gradients, on the untouched file.
class BoxSource : public Source {
 public:
  BoxSource(const Instance& instance, InputCache& cache)
      : query_(cache.read_spec(instance.vnnlib_path)),
        model_(
            blaming(instance.vnnlib, [&] { return cache.read_model(instance.models(), query_->spec()); })) {
    if (model_->networks.size() != 1) reject(instance.vnnlib, "`harrow diff` takes specs of one network");
    if (query_->is_vacuous()) reject(instance.vnnlib, "its bounds leave no input to try");
  }

  void advance(Triage& triage, Tally& tally) override {
    Random& random = triage.random;
    Point next = best_;
    const bool restarts = best_.position.empty() || random.chance(kRestartShare);
    if (restarts) {
      next.disjunct = random.below(query_->disjuncts().count());
      next.position.resize(query_->spec().inputs);
      mutators::scatter(next.position, random);
    } else {
      mutators::jitter(next.position, random.log_uniform(1e-6F, 0.3F), random);
    }
    const char* mutator = restarts ? "restart" : "refine";
    if (query_->box(query_->disjuncts().at(next.disjunct))->empty)
      return triage.count_case(mutator, tally, /*differs=*/false);
    const std::vector<Reply> replies = answers_at(next, triage.backends);
    measure(next, replies, triage.backends);
    triage.count_case(mutator, tally, /*differs=*/false);
    const bool fatal = std::ranges::any_of(
        replies, [](const Reply& reply) { return reply.status >= Reply::Status::kCrashed; });
    if (fatal || (best_.position.empty() && next.distance < 0)) judge(next, mutator, triage, tally);
    if (next.distance < 0 && (best_.position.empty() || failed_.size() + 2 > replies.size()))
      reject(model_->name(), "fewer than two back ends run it, not counting the reference; see --backends");
    if (next.distance <= best_.distance) return;
    best_ = std::move(next);
    tally.best_margin = best_.distance;
    if (best_.distance > 2 * published_) settle(triage, tally);
    if (best_.distance > 2 * judged_) judge(best_, mutator, triage, tally);
  }

  void settle(Triage& triage, const Tally& tally) override {
    if (best_.distance <= published_) return;
    published_ = best_.distance;
    std::vector<Tensor> inputs = numbered(inputs_at(best_), "X");
    const Note note{.backend = best_.pair,
                    .mode = kModeNames[0],
                    .type = to_string(inputs.at(0).type),
                    .largest = std::min(best_.distance, 1e308)};
    const std::uint64_t id = finding_id(tally.row, inputs);
    triage.output.findings.push_back({.id = id,
                                      .row = tally.row,
                                      .kind = kLargest,
                                      .inputs = std::move(inputs),
                                      .outputs = numbered(best_.answers, "Y"),
                                      .margin = best_.distance,
                                      .mutator = "refine",
                                      .details = {note_tensor(note), text_tensor("model", *file().bytes)}});
  }

  [[nodiscard]] std::vector<Tensor> save() const override {
    std::vector<double> state = {static_cast<double>(best_.disjunct), best_.distance};
    state.insert(state.end(), best_.position.begin(), best_.position.end());
    return {make_tensor("best", ElementType::kFloat64, {std::ssize(state)}, state)};
  }

  void restore(const std::vector<Tensor>& saved) override {
    const std::vector<double> state = flatten(saved);
    if (state.size() != 2 + query_->spec().inputs) return;
    best_ = {static_cast<std::uint64_t>(state[0]), {state.begin() + 2, state.end()}, state[1]};
    published_ = judged_ = best_.distance;
  }

 private:
  struct Point {
    std::uint64_t disjunct = 0;
    std::vector<float> position;
    /// Negative if no two back ends have answered.
    double distance = -1;
    /// The two that are so far apart, and the answer of the first and then of the second.
    std::string pair;
    std::vector<Tensor> answers;
  };

  [[nodiscard]] const OnnxFile& file() const { return model_->networks[0].file; }

  [[nodiscard]] std::vector<Tensor> inputs_at(const Point& point) const {
    const std::vector<double> values = exact_point_in(*query_->box(query_->disjuncts().at(point.disjunct)),
                                                      point.position, model_->input_types);
    std::vector<Tensor> inputs;
    std::span<const double> rest = values;
    for (const Port& port : model_->networks[0].inputs) {
      inputs.push_back(make_tensor(port.name, port.type, port.shape, rest.first(element_count(port.shape))));
      rest = rest.subspan(element_count(port.shape));
    }
    return inputs;
  }

  /// A compiler that has failed on the file is not asked again, since each try would compile it anew.
  std::vector<Reply> answers_at(const Point& point, BackendSet& backends) {
    std::vector<Reply> replies =
        backends.ask({.model = *file().bytes, .inputs = inputs_at(point), .settings = {kEarlierCall}},
                     [&](size_t backend) { return !failed_.contains(backend); });
    for (size_t backend = 0; backend < replies.size(); ++backend) {
      if (backends.choice(backend).is_compiler && replies[backend].status != Reply::Status::kAnswered)
        failed_.insert(backend);
    }
    return replies;
  }

  static void measure(Point& point, std::span<const Reply> replies, const BackendSet& backends) {
    point.distance = -1;
    for (size_t i = 0; i < replies.size(); ++i) {
      for (size_t j = 0; j < i && replies[i].status == Reply::Status::kAnswered; ++j) {
        const double distance =
            replies[j].status == Reply::Status::kAnswered ? distance_between(replies[j], replies[i]) : -1;
        if (distance <= point.distance) continue;
        point.distance = distance;
        point.pair = fmt::format("{} and {}", backends.choice(j).name, backends.choice(i).name);
        point.answers = replies[j].tensors;
        point.answers.insert(point.answers.end(), replies[i].tensors.begin(), replies[i].tensors.end());
      }
    }
  }

  /// Holds each back end to the reference there, which locates a fault if there is one.
  void judge(const Point& point, const char* mutator, Triage& triage, Tally& tally) {
    judged_ = std::max(judged_, point.distance);
    std::optional<Net> net;
    try {
      net = read_net(*file().bytes, inputs_at(point), model_->name());
    } catch (const InputError& fault) {
      return triage.output.notices.push_back(
          Notice::info(fmt::format("{}; so differences are not located", fault.what())));
    }
    const double distance = tally.best_margin;
    triage.examine(*net, Mode::kOutputs, mutator, tally);
    tally.best_margin = distance;
  }

  std::shared_ptr<const Query> query_;
  std::shared_ptr<const Model> model_;
  Point best_;
  std::set<size_t> failed_;
  double published_ = -1, judged_ = -1;
};

}  // namespace

std::unique_ptr<Source> make_box_source(const Instance& instance, InputCache& cache) {
  return std::make_unique<BoxSource>(instance, cache);
}

}  // namespace harrow::diff
