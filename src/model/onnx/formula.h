#pragma once

#include <utility>

#include "model/onnx/builder.h"

namespace harrow {

/// A value and its builder, so that a lowering reads as the formula that it is. Operands broadcast.
class Formula {
 public:
  Formula(Builder& build, Value value) : build_(&build), value_(std::move(value)) {}

  operator const Value&() const { return value_; }
  [[nodiscard]] const Value* operator->() const { return &value_; }
  [[nodiscard]] Builder& build() const { return *build_; }
  /// Another value of the same builder.
  [[nodiscard]] Formula with(Value value) const { return {*build_, std::move(value)}; }

  [[nodiscard]] Formula reshape(Shape shape) const { return with(build_->reshape(value_, std::move(shape))); }
  [[nodiscard]] Formula transpose(const Integers& axes) const {
    return with(build_->transpose(value_, axes));
  }
  [[nodiscard]] Formula apply(op::Unary::Kind kind, float first = 0, float second = 0) const {
    return with(build_->unary({kind, first, second}, value_));
  }
  [[nodiscard]] Formula step(float below, float at_zero, float above) const {
    return with(build_->step({below, at_zero, above}, value_));
  }

  Formula operator-() const { return with(build_->negate(value_)); }
  Formula operator+(const Value& other) const { return with(build_->add(value_, other)); }
  Formula operator-(const Value& other) const { return *this + build_->negate(other); }
  Formula operator*(const Value& other) const { return with(build_->multiply(value_, other)); }
  Formula operator/(const Value& other) const {
    return with(build_->binary(op::Binary::Kind::kDivide, value_, other));
  }
  Formula operator+(float number) const { return number == 0 ? *this : *this + Value::scalar(number); }
  Formula operator*(float number) const { return number == 1 ? *this : *this * Value::scalar(number); }

 private:
  Builder* build_;
  Value value_;
};

inline Formula exp(const Formula& x) {
  return x.apply(op::Unary::Kind::kExp);
}
inline Formula log(const Formula& x) {
  return x.apply(op::Unary::Kind::kLog);
}
inline Formula sqrt(const Formula& x) {
  return x.apply(op::Unary::Kind::kSqrt);
}
inline Formula tanh(const Formula& x) {
  return x.apply(op::Unary::Kind::kTanh);
}
inline Formula max(const Formula& x, const Value& y) {
  return x.with(x.build().binary(op::Binary::Kind::kMax, x, y));
}
inline Formula min(const Formula& x, const Value& y) {
  return -max(-x, -x.with(y));
}
Formula abs(const Formula& x);
Formula power(const Formula& base, const Value& exponent);

/// Integers that a node computed are marked as such, and a constant becomes one of integers.
Formula as_whole(const Formula& x);

/// 0 or 1, by whether `left` is below, equal to or above `right`.
Formula compare(const Formula& left, const Value& right, const op::Step& levels);

/// `condition` is 0 or 1.
Formula where(const Formula& condition, const Value& chosen, const Value& otherwise);

enum class Reduction : std::uint8_t { kSum, kMean, kMax, kProduct };

/// Combines the elements along `axes`, which remain with size 1.
Formula reduce(Reduction kind, const Formula& x, const Integers& axes);

Formula softmax(const Formula& x, size_t axis);

/// Adds a last axis with an entry for each of `keys`, which is 1 where `x` equals it, and else 0.
Formula matches(const Formula& x, const Value& keys);

/// See op::Lookup.
Formula look_up(const Formula& tables, const Value& indices, bool is_kink);

/// The elements of `x` at `indices` along `axis`, as ONNX's GatherElements takes them.
Formula take_along(const Formula& x, size_t axis, const Value& indices, bool is_kink);

/// The indices of the `count` greatest elements along `axis`, greatest first.
Formula rank(const Formula& x, size_t axis, std::int64_t count);

/// `count` entries of `axis`, from `first` on.
Formula slice(const Formula& x, std::int64_t axis, std::int64_t first, std::int64_t count);

/// Joins values of one shape along a new `axis`.
Formula stack(Builder& build, std::vector<Value> parts, std::int64_t axis);

/// NumPy's matmul.
Formula matmul(const Formula& left, const Value& right);

}  // namespace harrow
