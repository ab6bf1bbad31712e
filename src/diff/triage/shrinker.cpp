#include "diff/triage/shrinker.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace harrow::diff {
namespace {

/// In tries. One that takes the back end's process down counts for many.
constexpr double kMostEffort = 400;
constexpr double kCrashEffort = 40;
constexpr double kHangEffort = 130;
/// Each try of a compiler is as slow as a new process. It gets few for simplifying, which matters least.
constexpr double kCompileEffort = 6;
constexpr double kCompilesToSimplify = 20;
constexpr size_t kLongestWindow = 3;

using Places = std::set<size_t>;

/// The sets of `size` layers that end in layer `last`, and in which each other feeds one of them.
std::set<Places> windows_ending_in(const Net& net, size_t last, size_t size) {
  if (size == 1) return {{last}};
  std::set<Places> windows;
  for (const Places& smaller : windows_ending_in(net, last, size - 1)) {
    for (size_t producer = 0; producer < last; ++producer) {
      const auto reads_it = [&](size_t place) {
        return std::ranges::count(net.layers[place].operands, net.layers[producer].results[0]) > 0;
      };
      if (smaller.contains(producer) || std::ranges::none_of(smaller, reads_it)) continue;
      Places window = smaller;
      window.insert(producer);
      windows.insert(std::move(window));
    }
  }
  return windows;
}

}  // namespace

double Shrinker::effort_of_try() const {
  return is_compiler() ? kCompileEffort : 1;
}

bool Shrinker::is_shown_by(const Verdict& verdict) const {
  if (verdict.faults.empty()) return false;
  const Fault& old = failing_.fault;
  const Fault& fault = verdict.faults[0];
  if (fault.gap.misshapen != old.gap.misshapen) return false;
  // A program that reads the wrong memory gives other numbers each time.
  if (is_compiler() && verdict.is_finite && old.is_telling() &&
      (fault.kind == kind::kWrong || fault.kind == kind::kNonfinite))
    return true;
  return fault.kind == old.kind &&
         ((fault.kind != kind::kAcceptance && fault.kind != kind::kRounding) || fault.message == old.message);
}

bool Shrinker::attempt(Net net, bool any_numeric_kind) {
  if (effort_ >= kMostEffort || net == failing_.net || net.inputs.empty()) return false;
  return attempt(std::move(net), failing_.fault.settings, any_numeric_kind);
}

bool Shrinker::attempt(Net net, const Settings& settings, bool any_numeric_kind) {
  if (backends_.is_interrupted()) return false;
  Verdict verdict =
      backends_.judge_alone(failing_.fault.backend, net, failing_.mode, settings, timeout_share_);
  if (verdict.is_judged()) effort_ += effort_of_try();
  if (verdict.faults.empty()) return false;
  Fault& fault = verdict.faults[0];
  if (fault.kind == kind::kCrash && !is_compiler()) effort_ += kCrashEffort;
  if (fault.kind == kind::kHang) effort_ += timeout_share_ * kHangEffort;
  if (!is_shown_by(verdict) && !(any_numeric_kind && fault.is_numeric())) return false;
  if (fault.kind == kind::kHang) fault.message = failing_.fault.message;  // which names the whole timeout
  failing_.net = std::move(net);
  failing_.fault = std::move(fault);
  has_recurred_ = timeout_share_ == 1;
  return true;
}

/// Drops all, then halves, and so on down to each alone.
void Shrinker::drop_settings() {
  const double effort = effort_;
  const Settings& kept = failing_.fault.settings;
  for (std::ptrdiff_t run = std::ssize(kept); run > 0; run = run == 1 ? 0 : (run + 1) / 2) {
    for (std::ptrdiff_t first = 0; first < std::ssize(kept);) {
      Settings fewer = kept;
      fewer.erase(fewer.begin() + first, fewer.begin() + std::min(first + run, std::ssize(kept)));
      if (!attempt(failing_.net, fewer, /*any_numeric_kind=*/false)) first += run;
    }
  }
  effort_ = effort;
}

bool Shrinker::try_windows(const Net& whole, const Trace& trace, size_t size, bool any_numeric_kind) {
  for (size_t last = 0; last < whole.layers.size(); ++last) {
    for (const Places& window : windows_ending_in(whole, last, size)) {
      if (!attempt(trace.slice(whole, std::vector(window.begin(), window.end())), any_numeric_kind)) continue;
      failing_.layer = last;
      return true;
    }
  }
  return false;
}

void Shrinker::locate(const Trace& trace) {
  const Net whole = failing_.net;
  failing_.layer = whole.layers.size() - 1;
  bool found = whole.layers.size() == 1;
  effort_ -= effort_of_try() * static_cast<double>(whole.layers.size());  // each layer is tried, however many
  for (size_t size = 1; size <= kLongestWindow && size < whole.layers.size() && !found; ++size)
    found = try_windows(whole, trace, size, /*any_numeric_kind=*/false);
  if (!found) drop_layers(whole, trace);
  if (failing_.net.layers.size() == 1) return;
  // The later layers may only have blown up a small difference, or stumbled over a wrong shape.
  const FailingCase several = failing_;
  const bool may_follow = several.fault.is_numeric() || several.fault.kind == kind::kRefusal;
  if (may_follow && try_windows(several.net, trace, 1, /*any_numeric_kind=*/true))
    failing_.layer = std::ranges::find(whole.layers, failing_.net.layers[0]) - whole.layers.begin();
}

void Shrinker::drop_layers(const Net& whole, const Trace& trace) {
  std::vector<size_t> kept(whole.layers.size());
  std::iota(kept.begin(), kept.end(), 0);
  for (size_t place = whole.layers.size(); place-- > 0 && kept.size() > 1;) {
    std::vector<size_t> fewer = kept;
    std::erase(fewer, place);
    if (attempt(trace.slice(whole, fewer))) kept = std::move(fewer);
  }
  failing_.layer = kept.back();
}

void Shrinker::simplify() {
  if (is_compiler()) effort_ = std::max(effort_, kMostEffort - kCompilesToSimplify * kCompileEffort);
  Net usual = failing_.net;
  usual.retype(ElementType::kFloat32);
  attempt(std::move(usual));
  do {
    drop_options();
  } while (crop_tensors());
  plain_values();
}

void Shrinker::drop_options() {
  for (size_t place = 0; place < failing_.net.layers.size(); ++place) {
    const Layer layer = failing_.net.layers[place];
    for (const auto& [name, value] : layer.attributes) {
      Net net = failing_.net;
      net.layers[place].attributes.erase(name);
      attempt(std::move(net));
    }
    if (layer.operands.size() != 3) continue;
    Net net = failing_.net;
    net.layers[place].operands.pop_back();
    net.close();
    attempt(std::move(net));
  }
}

/// Each axis alone; and all axes of one size together, since channels must agree between tensors.
bool Shrinker::crop_tensors() {
  bool any = false;
  for (size_t which = 0; which < failing_.net.reals().size(); ++which) {
    for (size_t axis = 0; axis < failing_.net.reals()[which]->shape.size(); ++axis) {
      const std::int64_t size = failing_.net.reals()[which]->shape[axis];
      const auto cropped_to = [&](std::int64_t smaller, bool together) {
        Net net = failing_.net;
        const std::vector<Tensor*> reals = net.reals();
        for (Tensor* tensor : reals) {
          for (size_t other = 0; other < tensor->shape.size(); ++other) {
            if (together ? tensor->shape[other] == size : tensor == reals[which] && other == axis)
              *tensor = cropped(*tensor, other, smaller);
          }
        }
        return attempt(std::move(net));
      };
      const std::set<std::int64_t> sizes = {1, (size + 1) / 2, std::max<std::int64_t>(size - 1, 1)};
      any |= std::ranges::any_of(sizes, [&](std::int64_t smaller) {
        return cropped_to(smaller, false) || cropped_to(smaller, true);
      });
    }
  }
  return any;
}

void Shrinker::plain_values() {
  using Change = double (*)(double, size_t);
  constexpr std::array<Change, 3> kChanges = {
      [](double, size_t i) { return static_cast<double>(i % 7 + 1); },
      [](double value, size_t) { return std::abs(value) < 1e3 ? std::round(value) : value; },
      [](double value, size_t) { return std::abs(value) < 1e3 ? std::round(16 * value) / 16 : value; }};
  for (size_t which = 0; which < failing_.net.reals().size(); ++which) {
    for (const Change change : kChanges) {
      Net net = failing_.net;
      std::vector<double> values = net.reals()[which]->values();
      for (size_t i = 0; i < values.size(); ++i) values[i] = change(values[i], i);
      fill(*net.reals()[which], values);
      if (attempt(std::move(net))) break;
    }
  }
}

}  // namespace harrow::diff
