// Lowers the operators whose results do not depend on the input's values.

#include <algorithm>
#include <cmath>

#include "model/onnx/operator.h"
#include "support/limits.h"

namespace harrow {
namespace {

Value constant(const Call& call) {
  require(call.attributes.size() == 1, "expected exactly one value");
  const Value* value = call.attribute(call.attributes.begin()->first);
  if (value == nullptr) throw Unsupported("a constant that is not numeric");
  return *value;
}

Value constant_of_shape(const Call& call) {
  const Value* fill = call.attribute("value");
  return call.build.broadcast(fill != nullptr ? call.build.reshape(*fill, {}) : Value::scalar(0),
                              call.input(0).as_integers());
}

Value shape_of(const Call& call) {
  const std::int64_t rank = call.input(0).rank();
  const auto position = [&](const char* name, std::int64_t fallback) {
    const std::int64_t given = call.integer(name, fallback);
    return static_cast<size_t>(std::max<std::int64_t>(given < 0 ? given + rank : given, 0));
  };
  const Shape sizes = part_of(call.input(0).shape, position("start", 0), position("end", rank));
  return Value::of({std::ssize(sizes)}, sizes);
}

Value range(const Call& call) {
  const bool whole = call.input(0).is_integer();
  const auto number = [&](size_t position) {
    return whole ? static_cast<double>(call.input(position).as_integer())
                 : double{call.input(position).as_scalar()};
  };
  const double count = std::max(std::ceil((number(1) - number(0)) / number(2)), 0.0);
  require(count <= limits::kElements, "a range without an end");
  const Shape shape = {static_cast<std::int64_t>(count)};
  call.build.reserve(shape);
  return Formula(call.build, Value::of(shape, sequence(shape[0]))) * call.operand(2).reshape({}) +
         call.operand(0).reshape({});
}

Value eye_like(const Call& call) {
  const Shape& shape = call.input(0).shape;
  require(shape.size() == 2, "an operand is no matrix");
  const Formula rows(call.build, Value::of({shape[0], 1}, sequence(shape[0])));
  const Formula eye = compare(rows + Value::integer(call.integer("k", 0)),
                              Value::of({shape[1]}, sequence(shape[1])), {0, 1, 0});
  const std::optional<ElementType> type = type_of_onnx_code(call.integer("dtype", 0));
  return (type ? is_real(*type) : !call.input(0).is_integer()) ? eye * Value::scalar(1) : eye;
}

}  // namespace

OperatorTable constant_operators() {
  return {
      {"Constant", single(constant)},
      {"ConstantOfShape", single(constant_of_shape)},
      {"EyeLike", single(eye_like)},
      {"Range", single(range)},
      {"Shape", single(shape_of)},
      {"Size", single([](const Call& call) { return Value::integer(call.input(0).size()); })},
  };
}

}  // namespace harrow
