#include "store/finding_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "spec/targets.h"
#include "support/tensors.h"

namespace harrow {
namespace {

double measure(const Finding& finding, const char* name, double missing) {
  const std::vector<double> values = detail(finding, name);
  return values.empty() || std::isnan(values[0]) ? missing : values[0];
}

std::string cells(const Finding* finding, std::initializer_list<const char*> names) {
  std::string text;
  for (const char* name : names) {
    const double value = finding == nullptr ? NAN : measure(*finding, name, NAN);
    text += std::isnan(value) ? "," : fmt::format(",{:.6g}", value);
  }
  return text;
}

}  // namespace

std::map<std::uint64_t, const Finding*> minimized_by_parent(const Contents& contents) {
  std::map<std::uint64_t, const Finding*> minimized;
  for (const auto& [id, finding] : contents.findings) {
    const auto parent = std::ranges::find(finding.details, "parent", &Tensor::name);
    if (parent != finding.details.end()) minimized[word_in(*parent)] = &finding;
  }
  return minimized;
}

std::string findings_csv(const Contents& contents) {
  std::map<std::uint64_t, const Finding*> minimized = minimized_by_parent(contents);
  std::vector<std::pair<std::array<double, 3>, const Finding*>> ranked;
  for (const Finding* finding : in_order(contents)) {
    if (finding->kind != kViolation) continue;
    const Finding* smallest = minimized[finding->id] != nullptr ? minimized[finding->id] : finding;
    ranked.push_back(
        {{-measure(*finding, "defended", 0), -measure(*smallest, "psnr", -kInfinity), -finding->margin},
         finding});
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  std::string text =
      "severity,row,id,target,margin,defended,linf,l2,changed,psnr,ssim,jpeg,minimized_linf,minimized_l2,"
      "minimized_changed\n";
  for (size_t place = 0; place < ranked.size(); ++place) {
    const Finding* finding = ranked[place].second;
    text += fmt::format("{},{},{},{},{:.6g}{}{}\n", place + 1, finding->row, finding->id,
                        finding->target == kNoTarget ? "" : std::to_string(finding->target),
                        finding->margin + 0.0,
                        cells(finding, {"defended", "linf", "l2", "changed", "psnr", "ssim", "jpeg"}),
                        cells(minimized[finding->id], {"linf", "l2", "changed"}));
  }
  return text;
}

std::string targets_csv(const Contents& contents) {
  std::map<std::int64_t, const Tally*> targeted;  // by row
  for (const auto& [key, report] : contents.reports) {
    for (const Tally& tally : report.tallies) {
      if (!tally.targets.empty()) targeted[tally.row] = &tally;
    }
  }
  if (targeted.empty()) return "";
  std::set<std::pair<std::int64_t, std::int64_t>> reached;
  for (const auto& [id, finding] : contents.findings) reached.emplace(finding.row, finding.target);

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
