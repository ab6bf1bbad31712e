#pragma once

#include <cstdint>
#include <map>

namespace harrow {

/// How often samples with each label have got each class from a model.
class Confusion {
 public:
  void add(std::int64_t label, std::int64_t answer);

  [[nodiscard]] std::int64_t tried() const { return tried_; }
  [[nodiscard]] std::int64_t right() const { return right_; }
  /// How many different classes the model has given.
  [[nodiscard]] size_t answers() const { return answers_.size(); }

  /// How many would be right if the answers had nothing to do with the samples. Where nearly all samples have
  /// one label, that is so if each of the model's `classes` is as likely.
  [[nodiscard]] double chance(std::int64_t classes) const;
  /// From 0 at chance to 1 if all are right: Cohen's kappa.
  [[nodiscard]] double skill(std::int64_t classes) const;
  /// How many more would be right if some classes traded their places.
  [[nodiscard]] std::int64_t gain_by_order() const;

 private:
  using Counts = std::map<std::int64_t, std::int64_t>;

  std::int64_t tried_ = 0;
  std::int64_t right_ = 0;
  Counts labels_, answers_;
  std::map<std::int64_t, Counts> by_label_;
};

}  // namespace harrow
