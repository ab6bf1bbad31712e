#include "diagnose/transfer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "problem/binding.h"
#include "problem/details.h"
#include "region/distances.h"
#include "support/input_file.h"
#include "support/shuffle.h"

namespace harrow {

std::vector<double> noise_like(std::span<const double> point, std::span<const double> original,
                               const Box& box, const Palette& palette, Random& random) {
  const Distances size = distances_between(palette.shades(point), palette.shades(original));
  std::vector<size_t> order(point.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, random);
  std::vector<double> noise(original.begin(), original.end());
  double squares_left = size.l2 * size.l2;
  // Each input goes to a random side. Where bounds have cut that short, the second pass takes the farther
  // one.
  for (const bool farthest : {false, true}) {
    for (const size_t i : order) {
      const double so_far = (noise[i] - original[i]) / palette.span(i);
      const double reach =
          std::min(size.linf, std::sqrt(std::max(squares_left, 0.0) + so_far * so_far)) * palette.span(i);
      const Bound& bound = (box.exact())[i];
      const double down = std::min(std::max(original[i] - reach, bound.low), original[i]);
      const double up = std::max(std::min(original[i] + reach, bound.high), original[i]);
      const double value =
          (farthest ? up - original[i] > original[i] - down : random.chance(0.5F)) ? up : down;
      const double now = (value - original[i]) / palette.span(i);
      if (std::abs(now) <= std::abs(so_far) + Distances::kRounding) continue;
      noise[i] = value;
      squares_left -= now * now - so_far * so_far;
    }
  }
  return noise;
}

Transfer transfer(const Catalog& run, StoredRows& rows, const std::filesystem::path& model) {
  const FindingEntries findings = rows.by_model(run.deepest(kViolation));
  Transfer result{.model = model.string(), .findings = std::ssize(findings)};
  std::optional<Oracle> other;
  std::string binding;
  std::shared_ptr<const Oracle> compared;
  for (const FindingEntry* entry : findings) {
    const Finding finding = run.load_intact(*entry);
    const auto [domain, oracle] = rows.open(finding.row);
    const Query& query = domain->query();
    blaming(model.string(), [&] {
      if (!other || binding != binding_of(query.spec()))
        other.emplace(rows.cache().read_model({{"", identify_input(model)}}, query.spec(), &oracle->model()));
      binding = binding_of(query.spec());
      if (std::exchange(compared, oracle) != oracle) {
        const auto is_other = [&](const std::shared_ptr<const Replayer>& member) {
          return member->model().hash() == other->model().hash();
        };
        if (std::ranges::any_of(oracle->members(), is_other)) result.held_out = false;
      }
      if (other->breaks_at(query.written(), domain->original())) return;
      ++result.counted;
      const std::vector<double> point = point_of(finding.inputs);
      result.transferred += other->breaks_at(query.spec(), point) ? 1 : 0;
      const Transform transform = domain->moves_box() ? transform_of(finding) : Transform{};
      const std::vector<double> original = domain->original(transform);
      const std::shared_ptr<const Box> box =
          transform.is_identity() ? domain->hull() : domain->box_around(original);
      Random random(finding.id);
      for (int draw = 0; draw < Transfer::kNoiseDraws; ++draw)
        result.by_noise +=
            other->breaks_at(query.spec(), noise_like(point, original, *box, domain->palette(), random)) ? 1
                                                                                                         : 0;
    });
  }
  result.by_noise /= Transfer::kNoiseDraws;
  return result;
}

}  // namespace harrow
