#include "store/finding_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <set>

#include "spec/targets.h"
#include "support/element_types.h"

namespace harrow {
namespace {

std::string cells(std::initializer_list<double> values) {
  std::string text;
  for (const double value : values) text += std::isnan(value) ? "," : fmt::format(",{:.6g}", value);
  return text;
}

double known_or(double value, double missing) {
  return std::isnan(value) ? missing : value;
}

}  // namespace

void SeverityTable::Measures::note(const Tensor& detail, std::span<const std::byte> bytes) {
  using Named = std::pair<std::string_view, double Measures::*>;
  static constexpr std::array kNames = {
      Named{"defended", &Measures::defended}, Named{"linf", &Measures::linf}, Named{"l2", &Measures::l2},
      Named{"changed", &Measures::changed},   Named{"psnr", &Measures::psnr}, Named{"ssim", &Measures::ssim},
      Named{"jpeg", &Measures::jpeg},         Named{"l1", &Measures::l1}};
  if (bytes.size() != element_size(detail.type)) return;
  if (const auto* named = std::ranges::find(kNames, detail.name, &Named::first); named != kNames.end())
    read_elements(detail.type, bytes.data(), std::span(&(this->*named->second), 1));
  if (detail.name == "parent" && bytes.size() == sizeof(parent))
    std::memcpy(&parent, bytes.data(), sizeof(parent));
}

void SeverityTable::add(const FindingEntry& finding, const Measures& measures) {
  const Line line{finding.id, finding.row,       finding.target,  finding.margin,        finding.seconds,
                  measures,   finding.predicted, finding.epsilon, finding.kind == kWorst};
  if (finding.kind == kViolation || line.is_worst) lines_.push_back(line);
  if (finding.kind != kMinimized) return;
  Measures& least = minimized_.try_emplace(measures.parent, measures).first->second;
  for (const auto norm : {&Measures::linf, &Measures::l2, &Measures::l1, &Measures::changed})
    least.*norm = std::fmin(least.*norm, measures.*norm);
  least.psnr = std::fmax(least.psnr, measures.psnr);
}

std::string SeverityTable::csv() const {
  std::vector<std::pair<double, const Line*>> ranked;  // with how slight its perturbation is, in decibels
  ranked.reserve(lines_.size());
  for (const Line& line : lines_) {
    const Measures& least = minimized_.contains(line.id) ? minimized_.at(line.id) : line.measures;
    // Without a label, or without a change, the distance from the box's centre says nothing.
    const bool is_attack = line.predicted != kNoLabel && least.changed > 0;
    ranked.emplace_back(is_attack ? known_or(least.psnr, -20 * std::log10(least.l2)) : -kInfinity, &line);
  }
  std::ranges::sort(ranked, {}, [](const auto& entry) {
    const auto& [slightness, line] = entry;
    return std::tuple(-known_or(line->measures.defended, 0), -slightness, -line->margin, line->row,
                      line->seconds, line->id);
  });
  std::string text =
      "severity,row,id,target,margin,defended,linf,l2,changed,psnr,ssim,jpeg,minimized_linf,minimized_l2,"
      "minimized_changed,l1,minimized_l1,predicted,epsilon\n";
  const auto unless = [](auto value, auto none) { return value == none ? "" : fmt::to_string(value); };
  for (size_t place = 0; const auto& [slightness, line] : ranked) {
    const Measures& own = line->measures;
    const Measures less = minimized_.contains(line->id) ? minimized_.at(line->id) : Measures{};
    text += fmt::format("{},{},{},{},{:.6g}{},{},{}\n", ++place, line->row, line->id,
                        unless(line->target, kNoTarget), line->margin + 0.0,
                        cells({own.defended, own.linf, own.l2, own.changed, own.psnr, own.ssim, own.jpeg,
                               less.linf, less.l2, less.changed, own.l1, less.l1}),
                        unless(line->predicted, kNoLabel), unless(line->epsilon, 0.0));
  }
  return text;
}

std::pair<std::int64_t, std::int64_t> SeverityTable::jpeg_counts() const {
  const auto count_from = [&](double least) {
    return std::ranges::count_if(
        lines_, [&](const Line& line) { return !line.is_worst && line.measures.jpeg >= least; });
  };
  return {count_from(0), count_from(1)};
}

std::string targets_csv(const Catalog& run) {
  std::map<std::int64_t, const Tally*> targeted;  // by row
  for (const auto& [key, report] : run.reports) {
    for (const Tally& tally : report.tallies) {
      if (!tally.targets.empty()) targeted[tally.row] = &tally;
    }
  }
  if (targeted.empty()) return "";
  std::set<std::pair<std::int64_t, std::int64_t>> reached;
  for (const FindingEntry* finding : run.failures()) reached.emplace(finding->row, finding->target);

  struct Source {
    std::int64_t specs = 0;
    std::map<std::int64_t, std::pair<double, double>> reached_of_tried;  // by target
  };
  std::map<std::pair<std::int64_t, std::int64_t>, Source> sources;  // by row if it has no label, and label
  std::set<std::int64_t> targets;
  for (const auto& [row, tally] : targeted) {
    Source& source = sources[{tally->label == kNoLabel ? row : 0, tally->label}];
    ++source.specs;
    for (const std::int64_t target : Selection::parse(tally->targets, 0).numbers) {
      targets.insert(target);
      source.reached_of_tried[target].first += reached.contains({row, target}) ? 1 : 0;
      ++source.reached_of_tried[target].second;
    }
  }
  std::string text = "source,specs";
  for (const std::int64_t target : targets) text += fmt::format(",{}", target);
  for (auto& [key, source] : sources) {
    text += key.first == 0 ? fmt::format("\n{}", key.second) : fmt::format("\nrow {}", key.first);
    text += fmt::format(",{}", source.specs);
    for (const std::int64_t target : targets) {
      const auto [hits, tries] = source.reached_of_tried[target];
      text += tries == 0 ? "," : fmt::format(",{:.4g}", hits / tries);
    }
  }
  return text + "\n";
}

}  // namespace harrow
