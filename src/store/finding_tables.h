#pragma once

#include <cmath>
#include <string>
#include <unordered_map>

#include "records/catalog.h"

namespace harrow {

/// The measures of a run's violations, gathered as its findings go by.
class SeverityTable {
 public:
  /// NaN where a finding has none.
  struct Measures {
    double defended = NAN, linf = NAN, l2 = NAN, changed = NAN, psnr = NAN, ssim = NAN, jpeg = NAN, l1 = NAN;
    /// See parent_of(); 0 for none.
    std::uint64_t parent = 0;

    /// Takes one of its details, with `bytes` for its own, if that is one of these.
    void note(const Tensor& detail, std::span<const std::byte> bytes);
  };

  void add(const FindingEntry& finding, const Measures& measures);

  /// The most severe first: those that passed a defence; then wrong labels, by the smallest perturbation that
  /// is known to give them; then the others, by the largest margin.
  [[nodiscard]] std::string csv() const;
  /// How many were tried as JPEG images, and how many of those still broke their spec.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> jpeg_counts() const;

 private:
  struct Line {
    std::uint64_t id;
    std::int64_t row, target;
    double margin, seconds;
    Measures measures;
    std::int64_t predicted;
    double epsilon;
    bool is_worst;
  };

  std::vector<Line> lines_;
  std::unordered_map<std::uint64_t, Measures> minimized_;  // the best of each, by parent
};

/// For each source and each target, the share of the specs that reached it. Empty if the run had no targets.
std::string targets_csv(const Catalog& run);

}  // namespace harrow
