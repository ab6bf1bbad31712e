#include "diagnose/shortcut.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "diagnose/patch.h"
#include "support/text.h"

namespace harrow {
namespace {

/// A patch has a fifth of the image's sides, and so a twenty-fifth of its area.
constexpr std::int64_t kPatchPart = 5;
/// Every patch is tried on a few hosts, and the best again on many.
constexpr size_t kFewHosts = 16;
constexpr size_t kManyHosts = 256;
constexpr size_t kMostClasses = 16;
constexpr double kLeastPower = 0.25;
/// A part of what a class really looks like is shared with more of the other images than this.
constexpr double kMostAlike = 0.01;

struct Graft {
  std::int64_t label = kNoLabel;
  Patch patch;
  /// The share of the hosts that it turns into `label`, and of the class's own images that lose that without
  /// it.
  double turned = 0;
  double lost = 0;

  [[nodiscard]] double power() const { return std::max(turned, lost); }
};

std::int64_t winner(const Point& scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

Point mean_of(const std::vector<Point>& points) {
  Point mean(points.at(0).size());
  for (const Point& point : points) {
    for (size_t i = 0; i < mean.size(); ++i) mean[i] += point[i] / static_cast<float>(points.size());
  }
  return mean;
}

/// With the donor's patch pasted into the `hosts`, which are then put back as they were.
double share_taken_for(std::int64_t label, std::vector<Point>& hosts, const Point& donor, const Patch& patch,
                       const Subject& subject) {
  const std::vector<size_t> inputs = patch.inputs(subject.frame);
  Point covered;
  for (Point& host : hosts) {
    for (const size_t input : inputs) covered.push_back(std::exchange(host[input], donor[input]));
  }
  const auto taken = std::ranges::count(subject.probe().outputs(hosts), label, winner);
  auto next = covered.begin();
  for (Point& host : hosts) {
    for (const size_t input : inputs) host[input] = *next++;
  }
  return static_cast<double>(taken) / static_cast<double>(hosts.size());
}

/// Whether hardly any of the `hosts` is nearer to `donor` in the patch than to their own mean, `usual`.
bool is_peculiar(const Point& donor, const Point& usual, const std::vector<Point>& hosts,
                 std::span<const size_t> inputs) {
  const auto is_alike = [&](const Point& host) {
    float lead = 0;
    for (const size_t i : inputs) lead += (donor[i] - usual[i]) * (2 * host[i] - donor[i] - usual[i]);
    return lead >= 0;
  };
  return static_cast<double>(std::ranges::count_if(hosts, is_alike)) <=
         kMostAlike * static_cast<double>(hosts.size());
}

/// The classes that failures lead to or from most often, and then the others.
std::vector<std::int64_t> classes_to_try(const std::vector<Case>& cases, const Examples& donors) {
  std::map<std::int64_t, int> mentions;
  for (const std::int64_t label : donors.labels) mentions[label] = 0;
  std::vector<std::int64_t> classes;
  classes.reserve(mentions.size());
  for (const auto& [label, none] : mentions) classes.push_back(label);
  for (const Case& one : cases) {
    ++mentions[one.outcome];
    ++mentions[one.label];
  }
  std::ranges::stable_sort(classes, std::greater(), [&](std::int64_t label) { return mentions[label]; });
  classes.resize(std::min(classes.size(), kMostClasses));
  return classes;
}

/// Originals of other classes that the model does not take for `label` as they are.
std::vector<Point> hosts_for(std::int64_t label, const Examples& originals, const Subject& subject) {
  const std::vector<Point> others =
      thinned(originals.where([&](std::int64_t own) { return own != label; }), kManyHosts);
  const std::vector<Point> scores = subject.probe().outputs(others);
  std::vector<Point> hosts;
  for (size_t i = 0; i < others.size(); ++i) {
    if (winner(scores[i]) != label) hosts.push_back(others[i]);
  }
  return hosts;
}

std::string link_to_failures(const Graft& graft, const std::vector<Case>& cases, const Subject& subject) {
  std::vector<const Case*> toward;
  for (const Case& one : cases) {
    if (one.outcome == graft.label || one.label == graft.label) toward.push_back(&one);
  }
  if (toward.empty()) return "No finding leads to or from that class.";
  return fmt::format(
      "{} of {} lead to or from that class, and {:.0f}% of those go when the patch is left unchanged.",
      toward.size(), count_of(std::ssize(cases), "finding"),
      100 * Interventions(subject, toward).of_restoring(graft.patch.inputs(subject.frame)).gone);
}

}  // namespace

Weakness find_shortcut(const Subject& subject, const std::vector<Case>& cases, const Examples& originals,
                       const Examples* training) {
  if (!subject.frame.is_image()) return {"shortcut", Weakness::kUnmeasured, "The input is no image."};
  const Examples& donors = training != nullptr ? *training : originals;
  Graft best;
  bool tried = false;
  for (const std::int64_t label : classes_to_try(cases, donors)) {
    const std::vector<Point> hosts = hosts_for(label, originals, subject);
    if (hosts.size() < kFewHosts) continue;
    const std::vector<Point> own = donors.where([&](std::int64_t one) { return one == label; });
    const Point donor = mean_of(own);
    const Point usual = mean_of(hosts);
    tried = true;
    const auto strongest = [&](const std::vector<Patch>& patches, size_t most) {
      std::vector<Point> some = thinned(own, most);
      std::vector<Point> others = thinned(hosts, most);
      const double kept = share_taken_for(label, some, usual, {}, subject);
      std::vector<Graft> grafts;
      grafts.reserve(patches.size());
      for (const Patch& patch : patches) {
        grafts.push_back({label, patch, share_taken_for(label, others, donor, patch, subject),
                          std::max(kept - share_taken_for(label, some, usual, patch, subject), 0.0)});
      }
      return std::ranges::max(grafts, {}, &Graft::power);
    };
    std::vector<Patch> patches = patches_of(subject.frame, kPatchPart);
    std::erase_if(patches, [&](const Patch& patch) {
      return !is_peculiar(donor, usual, hosts, patch.inputs(subject.frame));
    });
    if (patches.empty()) continue;
    const Graft graft = strongest({strongest(patches, kFewHosts).patch}, kManyHosts);
    if (best.label == kNoLabel || graft.power() > best.power()) best = graft;
  }
  if (!tried)
    return {"shortcut", Weakness::kUnmeasured,
            fmt::format("It takes {} originals of other classes.", kFewHosts)};
  const std::string caveat =
      training != nullptr ? "" : " One that only the training images have would need --training.";
  if (best.label == kNoLabel)
    return {"shortcut", Weakness::kUnsupported, "No small patch is peculiar to a class." + caveat};
  const std::string test = fmt::format(
      "{} of the mean {} of class {} turn {:.0f}% of other originals into that class, and {:.0f}% of its own "
      "images lose it without them",
      best.patch.name(), training != nullptr ? "training image" : "original", best.label, 100 * best.turned,
      100 * best.lost);
  if (best.power() < kLeastPower) {
    return {
        "shortcut", Weakness::kUnsupported,
        fmt::format("No small patch that is peculiar to a class decides it: at most, {}.{}", test, caveat)};
  }
  return {"shortcut",
          Weakness::kSupported,
          fmt::format("When pasted in, {}. {}", test, link_to_failures(best, cases, subject)),
          {best.label},
          {best.patch.top, best.patch.left, best.patch.height, best.patch.width}};
}

}  // namespace harrow
