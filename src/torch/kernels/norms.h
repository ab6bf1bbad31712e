#pragma once

#include "torch/kernels/packs.h"

// LayerNorm and its gradient, each with the residual sum that a transformer has beside it. An item is a row,
// which a team reads from memory once, and then from its cache.
namespace harrow::kernels {

struct NormRows {
  int width;
  const void* x;
  const void* scale;
  /// By row: its mean, and the inverse of its deviation.
  Both* moments;
  /// It may be null.
  const void* addend;
  void* result;

  /// Calls `take` with the place of each of a member's packs: in its row, and among all.
  template <int Width, typename Team, typename Take>
  void each_pack(long row, const Take& take) const {
    const int packs = width / Width;
    for (int pack = Team::member(); pack < packs; pack += Team::kSize) take(pack, row * packs + pack);
  }

  template <typename Team, int Width>
  [[nodiscard]] float mean_of(const Pack<float, Width>& sums) const {
    float sum = 0;
    for (const float part : sums.at) sum += part;
    return Team::sum(sum) / static_cast<float>(width);
  }

  template <typename T, int Width>
  [[nodiscard]] Pack<float, Width> plus_addend(Pack<float, Width> values, long place) const {
    if (addend == nullptr) return values;
    const auto more = load<T, Width>(addend, place);
    each_of<Width>([&](int i) { values.at[i] += more.at[i]; });
    return values;
  }
};

/// Of `x + addend`, which goes to `sum` if there is an addend.
struct NormalizeRows : NormRows {
  static constexpr const char* kName = "NormalizeRows";

  const void* bias;
  float epsilon;
  void* sum;

  template <typename T, int Width, typename Team>
  void run(long row) const {
    const auto read = [&](long place) { return plus_addend<T>(load<T, Width>(x, place), place); };
    Pack<float, Width> sums{};
    each_pack<Width, Team>(row, [&](int /*pack*/, long place) {
      const auto values = read(place);
      each_of<Width>([&](int i) { sums.at[i] += values.at[i]; });
    });
    const float mean = mean_of<Team>(sums);
    Pack<float, Width> squares{};
    each_pack<Width, Team>(row, [&](int /*pack*/, long place) {
      const auto values = read(place);
      each_of<Width>([&](int i) { squares.at[i] += (values.at[i] - mean) * (values.at[i] - mean); });
    });
    const float inverse = 1 / sqrtf(mean_of<Team>(squares) + epsilon);
    if (Team::member() == 0) moments[row] = {mean, inverse};
    each_pack<Width, Team>(row, [&](int pack, long place) {
      auto values = read(place);
      if (addend != nullptr) store<T, Width>(values, sum, place);
      const auto factors = load<T, Width>(scale, pack);
      const auto shifts = load<T, Width>(bias, pack);
      each_of<Width>(
          [&](int i) { values.at[i] = (values.at[i] - mean) * inverse * factors.at[i] + shifts.at[i]; });
      store<T, Width>(values, result, place);
    });
  }
};

/// The result is the gradient of `x`, plus `addend`.
struct PassBackRows : NormRows {
  static constexpr const char* kName = "PassBackRows";

  const void* gradient;

  template <typename T, int Width, typename Team>
  void run(long row) const {
    const Both moment = moments[row];
    const auto each_slope = [&](int pack, long place, const auto& take) {
      const auto values = load<T, Width>(x, place);
      const auto slopes = load<T, Width>(gradient, place);
      const auto factors = load<T, Width>(scale, pack);
      each_of<Width>([&](int i) {
        take(i, slopes.at[i] * factors.at[i], (values.at[i] - moment.first) * moment.second);
      });
    };
    Pack<float, Width> sums{};
    Pack<float, Width> products{};
    each_pack<Width, Team>(row, [&](int pack, long place) {
      each_slope(pack, place, [&](int i, float slope, float normal) {
        sums.at[i] += slope;
        products.at[i] += slope * normal;
      });
    });
    const float shift = mean_of<Team>(sums);
    const float stretch = mean_of<Team>(products);
    each_pack<Width, Team>(row, [&](int pack, long place) {
      Pack<float, Width> values;
      each_slope(pack, place, [&](int i, float slope, float normal) {
        values.at[i] = (slope - shift - normal * stretch) * moment.second;
      });
      store<T, Width>(plus_addend<T>(values, place), result, place);
    });
  }
};

}  // namespace harrow::kernels
