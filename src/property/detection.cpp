#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "property/detector.h"
#include "spec/judge.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Proposals = std::vector<Proposal>;

/// What has become of an object. `before` and `after` are places among the objects, or -1.
struct DetectionEvent {
  const char* kind;
  std::int64_t before, after;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(DetectionEvent, kind, before, after)

/// One way to an event: how far the scores are past it, and which of them to move.
struct Approach {
  struct Push {
    size_t index, label;
    double weight;
  };

  double margin = -kInfinity;
  std::vector<Push> pushes;
};

/// The objects that a model sees in a sample, to hold other outputs against.
class Scene {
 public:
  Scene(std::span<const Tensor> own, const TaskTerms& terms)
      : detector_(own, terms),
        terms_(terms),
        objects_(detector_.objects_among(detector_.proposals(flatten(own)))) {}

  [[nodiscard]] const Detector& detector() const { return detector_; }
  [[nodiscard]] const Proposals& objects() const { return objects_; }
  [[nodiscard]] bool counts(std::string_view event) const {
    return std::ranges::count(terms_.events, event) > 0;
  }

  /// An object is kept by any of its class that overlaps it enough.
  [[nodiscard]] std::vector<DetectionEvent> events(const Proposals& after) const {
    std::vector<DetectionEvent> all;
    std::vector<bool> is_explained(after.size());
    for (std::int64_t place = 0; place < std::ssize(objects_); ++place) {
      const Proposal& object = objects_[place];
      if (std::ranges::any_of(after, [&](const Proposal& one) { return matches(object, one); })) continue;
      std::int64_t heir = -1;
      for (std::int64_t other = std::ssize(after); other-- > 0;) {
        if (overlaps(object, after[other]) && is_new(after[other])) is_explained[heir = other] = true;
      }
      const char* kind = heir < 0 ? "vanish" : "relabel";
      if (counts(kind) && place < watched()) all.push_back({kind, place, heir});
    }
    for (std::int64_t place = 0; place < std::ssize(after) && counts("appear"); ++place) {
      if (!is_explained[place] && is_new(after[place])) all.push_back({"appear", -1, place});
    }
    return all;
  }

  double operator()(std::span<const double> outputs, std::span<float> slopes) const {
    const Proposals all = detector_.proposals(outputs);
    const Proposals after = detector_.objects_among(all);
    Approach nearest = counts("appear") ? to_appear(all, after) : Approach();
    const auto weigh = [&](Approach way) {
      if (way.margin > nearest.margin) nearest = std::move(way);
    };
    for (const Proposal& object : std::span(objects_).first(watched())) {
      Proposals near;
      std::ranges::copy_if(all, std::back_inserter(near),
                           [&](const Proposal& one) { return overlaps(object, one); });
      if (counts("vanish"))
        weigh(to_lose(near, [&](const Proposal& one) { return matches(object, one) || is_new(one); }));
      if (counts("relabel")) weigh(to_relabel(object, near, outputs));
    }
    for (const Approach::Push& push : slopes.empty() ? std::span<Approach::Push>() : nearest.pushes)
      detector_.push(outputs, push.index, push.label, push.weight, slopes);
    return overruled({.margin = std::max(nearest.margin, -kFarLead)}, !events(after).empty()).margin;
  }

 private:
  /// Stands for that of a proposal which is not there.
  static constexpr double kFarLead = 64;

  [[nodiscard]] std::int64_t watched() const {
    return std::min(terms_.objects.value_or(INT64_MAX), std::ssize(objects_));
  }
  [[nodiscard]] bool overlaps(const Proposal& object, const Proposal& other) const {
    return object.iou_with(other) >= terms_.min_iou.value();
  }
  [[nodiscard]] bool matches(const Proposal& object, const Proposal& other) const {
    return object.label == other.label && overlaps(object, other);
  }
  [[nodiscard]] bool is_new(const Proposal& one) const {
    return std::ranges::none_of(objects_, [&](const Proposal& object) { return matches(object, one); });
  }

  /// All of `near` that `stand_in` must fall. Those below the cutoff are held down too, or they would take
  /// over.
  template <typename StandsIn>
  [[nodiscard]] Approach to_lose(const Proposals& near, const StandsIn& stands_in) const {
    Approach way{1};
    double total = 0;
    for (const Proposal& one : near) {
      if (!stands_in(one)) continue;
      const double lead = detector_.lead(one.score);
      way.margin = std::min(way.margin, -lead);
      way.pushes.push_back({one.index, one.label, -1 / (1 + std::exp(-lead))});
      total -= way.pushes.back().weight;
    }
    for (Approach::Push& push : way.pushes) push.weight /= total;
    return way;
  }

  [[nodiscard]] Approach to_relabel(const Proposal& object, const Proposals& near,
                                    std::span<const double> outputs) const {
    Approach heir{-kFarLead};
    for (const Proposal& one : near) {
      const size_t label = one.label != object.label ? one.label : detector_.second_class(outputs, one);
      const double lead = detector_.lead(detector_.score(outputs, one.index, label));
      if (label != object.label && lead > heir.margin) heir = {lead, {{one.index, label, 1}}};
    }
    Approach way = to_lose(near, [&](const Proposal& one) { return one.label == object.label; });
    way.margin = std::min(way.margin, heir.margin);
    way.pushes.insert(way.pushes.end(), heir.pushes.begin(), heir.pushes.end());
    return way;
  }

  /// One that is suppressed gains nothing by a higher score.
  [[nodiscard]] Approach to_appear(const Proposals& all, const Proposals& after) const {
    Approach way;
    for (const Proposal& one : all) {
      const double lead = detector_.lead(one.score);
      if (lead > way.margin && is_new(one) &&
          (lead <= 0 || std::ranges::count(after, one.index, &Proposal::index) > 0))
        way = {lead, {{one.index, one.label, 1}}};
    }
    return way;
  }

  Detector detector_;
  TaskTerms terms_;
  Proposals objects_;
};

/// The same objects are found.
class Detection : public TaskProperty {
  [[nodiscard]] std::string_view name() const override { return "detect"; }
  [[nodiscard]] bool sees_whole_images() const override { return true; }

  [[nodiscard]] std::vector<size_t> settle(const OutputExample& example, TaskTerms& terms) const override {
    constexpr double kUsualOverlap = 0.5;
    terms.min_iou = terms.min_iou.value_or(kUsualOverlap);
    if (terms.events.empty()) terms.events = detection_events();
    return Detector::settle(example, terms);
  }

  [[nodiscard]] std::string rule(const TaskTerms& terms) const override {
    return fmt::format(
        "any of {}{}, at an IoU of {:g}; a {}'s objects lie above {:g}{}", fmt::join(terms.events, ", "),
        terms.objects ? fmt::format(" for the first {} by confidence", *terms.objects) : "",
        terms.min_iou.value(), terms.detector, terms.cutoff.value(),
        terms.nms_iou ? fmt::format(", and suppress others above an IoU of {:g}", *terms.nms_iou) : "");
  }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    Scene scene(premise.own_answer().outputs, premise.terms.of_task);
    if (std::ranges::any_of(scene.objects(),
                            [](const Proposal& object) { return object.iou_with(object) == 0; }))
      reject(premise.place,
             "the model finds an object whose box has no area; export it with the decoding of its boxes, or "
             "check --detector");
    if (scene.objects().empty() && !scene.counts("appear"))
      reject(premise.place,
             "the model finds no object in it, so none can be lost; leave it out, or add appear to --events");
    return spec_with(premise, std::move(scene));
  }

  [[nodiscard]] std::string blankness(std::span<const Tensor> outputs,
                                      const TaskTerms& terms) const override {
    return Scene(outputs, terms).objects().empty() ? "finds no object" : "";
  }

  [[nodiscard]] Explanation explain(const OutputChange& change) const override {
    const Scene scene(change.before, change.terms);
    const Detector& detector = scene.detector();
    const Proposals after = detector.objects_among(detector.proposals(flatten(change.after)));
    const auto listed = [&](const Proposals& objects) {
      nlohmann::json list = nlohmann::json::array();
      for (Proposal object : objects) {
        for (size_t side = 0;
             side < object.box.size() && !detector.has_unit_boxes() && change.frame.is_image(); ++side)
          object.box[side] /= static_cast<double>(side % 2 == 0 ? change.frame.width : change.frame.height);
        list.push_back({{"class", object.label}, {"score", object.score}, {"box", object.box}});
      }
      return list;
    };
    const std::vector<DetectionEvent> events = scene.events(after);
    std::vector<std::string> words;
    for (const auto& [kind, was, is] : events) {
      const size_t label = was < 0 ? after[is].label : scene.objects()[was].label;
      words.push_back(fmt::format("class {} {}", label,
                                  was < 0  ? "appears"
                                  : is < 0 ? "vanishes"
                                           : fmt::format("becomes {}", after[is].label)));
    }
    constexpr size_t kMostEvents = 4;
    return {harrow::listed(words, kMostEvents),
            {{"before", listed(scene.objects())}, {"after", listed(after)}, {"events", events}}};
  }
};

}  // namespace

std::vector<std::string> detection_events() {
  return {"vanish", "relabel", "appear"};
}

std::unique_ptr<const Property> make_detection() {
  return std::make_unique<Detection>();
}

}  // namespace harrow
