#pragma once

#include "support/freestanding.h"

namespace harrow {

/// Evaluates a MarginFunction, wherever its arrays lie. The GPU's kernel runs this code too.
struct MarginView {
  /// An alternative that is so many blends below the best has no weight.
  static constexpr float kLongestLag = 16;

  struct Term {
    bool input;
    int index;
    float coefficient;
    /// It multiplies the term before it.
    bool factor = false;
  };
  struct Row {
    int terms_end;
    float offset;
  };
  struct Reading {
    float margin = -freestanding::infinity();
    int alternative = 0;
  };

  const Term* terms;
  const Row* rows;
  const int* alternative_ends;
  int alternatives;

  /// `value(term)` gives a term's variable. A row that is NaN is unreachable.
  template <typename Value>
  [[nodiscard]] Reading read(const Value& value) const {
    Reading best;
    for (int alternative = 0; alternative < alternatives; ++alternative) {
      if (const float margin = read_alternative(alternative, value); margin > best.margin)
        best = {margin, alternative};
    }
    return best;
  }

  /// Calls `ascend(term, derivative)` for the terms of the sum that the lane climbs: the best alternative's
  /// unmet rows, or its lowest if all are met, so that a hit gains margin.
  ///
  /// With a `blend` above 0, it climbs the log-sum-exp of all alternatives at that temperature instead. An
  /// alternative that is d below the best then has the weight exp(-d / blend).
  template <typename Value, typename Ascend>
  void for_each_climbing_term(const Reading& reading, const Value& value, const Ascend& ascend,
                              float blend = 0) const {
    climb(reading, 1, value, ascend);
    for (int alternative = 0; blend > 0 && alternative < alternatives; ++alternative) {
      if (alternative == reading.alternative) continue;
      const float margin = read_alternative(alternative, value);
      if (const float lag = (reading.margin - margin) / blend; lag < kLongestLag)
        climb({margin, alternative}, expf(-lag), value, ascend);
    }
  }

  [[nodiscard]] int terms_begin(int row) const { return row == 0 ? 0 : rows[row - 1].terms_end; }

 private:
  [[nodiscard]] int rows_begin(int alternative) const {
    return alternative == 0 ? 0 : alternative_ends[alternative - 1];
  }

  template <typename Value>
  [[nodiscard]] float read_alternative(int alternative, const Value& value) const {
    float margin = freestanding::infinity();
    for (int row = rows_begin(alternative); row < alternative_ends[alternative]; ++row)
      margin = freestanding::min(margin, read_row(row, value));
    return margin;
  }

  template <typename Value, typename Ascend>
  void climb(const Reading& reading, float weight, const Value& value, const Ascend& ascend) const {
    const int first = rows_begin(reading.alternative);
    const int end = alternative_ends[reading.alternative];
    for (int row = first; row < end; ++row) {
      if (end - first > 1) {
        if (const float level = read_row(row, value); level >= 0 && level > reading.margin) continue;
      }
      for (int term = terms_begin(row), head = term; term < rows[row].terms_end; ++term) {
        if (!terms[term].factor) head = term;
        float derivative = weight * terms[head].coefficient;
        for (int other = head; other < rows[row].terms_end && (other == head || terms[other].factor);
             ++other) {
          if (other != term) derivative *= value(terms[other]);
        }
        ascend(terms[term], derivative);
      }
    }
  }

  template <typename Value>
  [[nodiscard]] float read_row(int row, const Value& value) const {
    float sum = 0;
    for (int term = terms_begin(row); term < rows[row].terms_end;) {
      float product = terms[term].coefficient * value(terms[term]);
      for (++term; term < rows[row].terms_end && terms[term].factor; ++term) product *= value(terms[term]);
      sum += product;
    }
    sum += rows[row].offset;  // last, so that a strict row's tiny offset breaks a tie
    return isnan(sum) ? -freestanding::infinity() : sum;
  }
};

}  // namespace harrow
