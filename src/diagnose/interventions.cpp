#include "diagnose/interventions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "diagnose/bands.h"
#include "diagnose/patch.h"
#include "model/neurons.h"
#include "support/random.h"

namespace harrow {
namespace {

constexpr int kControls = 4;
/// A region's sides are a quarter of an image's. Of other inputs it takes an eighth, and so many at most; and
/// so do neurons.
constexpr std::int64_t kRegionPart = 4;
constexpr size_t kMostNamed = 8;

/// A finding that lies just past the boundary goes with almost any change, so the margin must tell too.
Suspect tested(const char* kind, std::string name, const Effect& removed, const Effect& control) {
  return {kind, std::move(name), removed, control,
          removed.gone >= 0.5 && removed.lost >= std::max(1.5 * control.lost, 0.1)};
}

template <typename Measure>
Effect mean_of_controls(const Measure& measure) {
  Random random(1);
  Effect mean;
  for (int control = 0; control < kControls; ++control) {
    const Effect effect = measure(random);
    mean = {mean.gone + effect.gone / kControls, mean.lost + effect.lost / kControls};
  }
  return mean;
}

/// The places of the highest few `scores`, rising.
std::vector<size_t> leaders(std::span<const double> scores) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return scores[i]; });
  order.resize(std::min((scores.size() + kMostNamed - 1) / kMostNamed, kMostNamed));
  std::ranges::sort(order);
  return order;
}

std::vector<size_t> random_leaders(size_t count, Random& random) {
  std::vector<double> scores(count);
  std::ranges::generate(scores, [&] { return random.uniform(); });
  return leaders(scores);
}

std::string neuron_names(std::span<const size_t> neurons, std::span<const int> widths) {
  std::vector<std::string> names;
  for (size_t neuron : neurons) {
    size_t layer = 0;
    for (; std::cmp_greater_equal(neuron, widths[layer]); ++layer) neuron -= widths[layer];
    names.push_back(fmt::format("{}:{}", layer, neuron));
  }
  return fmt::format("{} (layer:neuron)", fmt::join(names, ", "));
}

}  // namespace

Interventions::Interventions(const Subject& subject, std::vector<const Case*> cases)
    : subject_(subject), cases_(std::move(cases)) {
  for (const Case* one : cases_) {
    points_.push_back(one->point);
    originals_.push_back(one->original);
  }
  margins_ = subject.probe().margins(cases_, points_);
  original_margins_ = subject.probe().margins(cases_, originals_);
}

Effect Interventions::effect_of(std::span<const Point> points, const Probe& probe) const {
  const std::vector<float> margins = probe.margins(cases_, points);
  Effect effect;
  for (size_t i = 0; i < margins.size(); ++i) {
    const float rise = margins_[i] - original_margins_[i];
    effect.gone += margins[i] < std::min(margins_[i], 0.0F) ? 1 : 0;
    if (std::isfinite(rise) && rise > 0)
      effect.lost += std::clamp((margins_[i] - margins[i]) / rise, 0.0F, 1.0F);
  }
  const auto count = static_cast<double>(margins.size());
  return {effect.gone / count, effect.lost / count};
}

Effect Interventions::of_restoring(std::span<const size_t> inputs) const {
  std::vector<Point> points = points_;
  for (size_t i = 0; i < points.size(); ++i) {
    for (const size_t input : inputs) points[i][input] = originals_[i][input];
  }
  return effect_of(points, subject_.probe());
}

/// By input: its change times the gradient halfway, or without gradients its change's size. Each case weighs
/// the same.
std::vector<double> Interventions::attribution() const {
  std::vector<Point> halfway = points_;
  for (size_t i = 0; i < halfway.size(); ++i)
    std::ranges::transform(points_[i], originals_[i], halfway[i].begin(),
                           [](float a, float b) { return std::midpoint(a, b); });
  const std::vector<Point> slopes = subject_.probe().gradients(cases_, halfway);
  std::vector<double> total(points_[0].size());
  std::vector<double> own(total.size());
  for (size_t i = 0; i < points_.size(); ++i) {
    double size = std::numeric_limits<double>::min();
    for (size_t input = 0; input < own.size(); ++input) {
      const double change = static_cast<double>(points_[i][input]) - originals_[i][input];
      own[input] = subject_.ensemble.engine().has_gradients() ? slopes[i][input] * change : std::abs(change);
      size += std::abs(own[input]);
    }
    for (size_t input = 0; input < own.size(); ++input) total[input] += own[input] / size;
  }
  return total;
}

Suspect Interventions::region() const {
  const std::vector<double> shares = attribution();
  const Frame& frame = subject_.frame;
  if (!frame.is_image()) {
    const std::vector<size_t> inputs = leaders(shares);
    return tested("region", fmt::format("input{} {}", inputs.size() == 1 ? "" : "s", fmt::join(inputs, ", ")),
                  of_restoring(inputs), mean_of_controls([&](Random& random) {
                    return of_restoring(random_leaders(shares.size(), random));
                  }));
  }
  const std::vector<Patch> patches = patches_of(frame, kRegionPart);
  const Patch best = std::ranges::max(patches, {}, [&](const Patch& patch) {
    double sum = 0;
    for (const size_t input : patch.inputs(frame)) sum += shares[input];
    return sum;
  });
  return tested("region", best.name(), of_restoring(best.inputs(frame)),
                mean_of_controls([&](Random& random) {
                  return of_restoring(patches[random.below(patches.size())].inputs(frame));
                }));
}

/// The control takes as much energy out of the change, evenly from all bands.
Suspect Interventions::band() const {
  std::array<std::vector<Point>, kBandNames.size()> without;
  std::array<std::vector<Point>, kBandNames.size()> fainter;
  for (size_t i = 0; i < points_.size(); ++i) {
    Point change = points_[i];
    std::ranges::transform(change, originals_[i], change.begin(), std::minus());
    const auto energy = [](const Point& part) {
      return std::inner_product(part.begin(), part.end(), part.begin(), 1e-30F);
    };
    const auto parts = split_into_bands(change, subject_.frame);
    for (size_t band = 0; band < parts.size(); ++band) {
      const float share = energy(parts[band]) / energy(change);
      Point& filtered = without[band].emplace_back(points_[i]);
      Point& scaled = fainter[band].emplace_back(points_[i]);
      for (size_t input = 0; input < change.size(); ++input) {
        filtered[input] -= parts[band][input];
        scaled[input] -= share * change[input];
      }
    }
  }
  std::vector<Suspect> bands;
  bands.reserve(kBandNames.size());
  for (size_t band = 0; band < kBandNames.size(); ++band) {
    bands.push_back(tested("band", fmt::format("{} frequencies", kBandNames[band]),
                           effect_of(without[band], subject_.probe()),
                           effect_of(fainter[band], subject_.probe())));
  }
  return std::ranges::max(bands, {},
                          [](const Suspect& band) { return std::pair(band.confirmed, band.removed.lost); });
}

/// The hidden neurons that rise most from the originals to the findings are held at 0.
std::optional<Suspect> Interventions::neurons() const {
  if (!subject_.ensemble.choice().runs_graph()) return std::nullopt;
  const Graph graph = subject_.ensemble.graph();
  const std::vector<int> widths = layer_widths(graph);
  if (widths.size() < 2) return std::nullopt;
  const std::vector<Point> after = subject_.probe().neurons(points_);
  const std::vector<Point> before = subject_.probe().neurons(originals_);
  std::vector<double> rises(after[0].size() - widths.back());
  for (size_t i = 0; i < after.size(); ++i) {
    for (size_t neuron = 0; neuron < rises.size(); ++neuron) {
      if (const float rise = after[i][neuron] - before[i][neuron]; std::isfinite(rise)) rises[neuron] += rise;
    }
  }
  const auto of_masking = [&](std::span<const size_t> chosen) {
    std::vector<bool> masked(after[0].size(), false);
    for (const size_t neuron : chosen) masked[neuron] = true;
    const std::unique_ptr<Engine> engine =
        make_engine(subject_.ensemble.choice().name, with_masked_neurons(graph, masked), subject_.hardware);
    return effect_of(points_, Probe(*engine));
  };
  const std::vector<size_t> chosen = leaders(rises);
  return tested(
      "neurons", neuron_names(chosen, widths), of_masking(chosen),
      mean_of_controls([&](Random& random) { return of_masking(random_leaders(rises.size(), random)); }));
}

std::vector<Suspect> Interventions::suspects() const {
  std::vector<Suspect> all = {region()};
  if (subject_.frame.is_image()) all.push_back(band());
  if (const std::optional<Suspect> some = neurons()) all.push_back(*some);
  return all;
}

}  // namespace harrow
