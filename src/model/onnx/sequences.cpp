// Lowers sequences of a known length, which PyTorch's exporter makes of `split` and `unbind`.

#include <algorithm>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

Value sequence_of(const Call& call, std::vector<Value> items) {
  constexpr std::int64_t kRoomOfItem = 32;
  call.build.reserve({kRoomOfItem, std::ssize(items)});
  return {.items = std::make_shared<const std::vector<Value>>(std::move(items))};
}

const std::vector<Value>& items_of(const Call& call) {
  require(call.input(0).items != nullptr, "a tensor where a sequence must be");
  return *call.input(0).items;
}

Value split_to_sequence(const Call& call) {
  const Value& data = call.input(0);
  const size_t axis = call.axis(0);
  const Integers lengths = call.integer_setting("split", 1, {1});
  const bool alike = !call.has_input(1) || call.input(1).rank() == 0;
  const bool squeezed = !call.has_input(1) && call.integer("keepdims", 1) == 0;
  std::vector<Value> parts;
  for (std::int64_t start = 0; alike ? start < data.shape[axis] : parts.size() < lengths.size();) {
    const std::int64_t length = std::min(lengths.at(alike ? 0 : parts.size()), data.shape[axis] - start);
    require(length >= (alike ? 1 : 0), "a part without a length");
    call.build.reserve({64 + length});
    const Value part = call.build.pick_along(data, axis, sequence(length, start));
    parts.push_back(squeezed ? call.build.reshape(
                                   part, joined(part_of(part.shape, 0, axis), part_of(part.shape, axis + 1)))
                             : part);
    start += length;
  }
  return sequence_of(call, std::move(parts));
}

Value concat_from_sequence(const Call& call) {
  const std::vector<Value>& parts = items_of(call);
  if (call.integer("new_axis", 0) != 0) return stack(call.build, parts, call.integer("axis", 0));
  return call.build.concatenate(parts, normalize_axis(call.integer("axis", 0), parts.at(0).rank()));
}

Value insert(const Call& call) {
  std::vector<Value> items = items_of(call);
  std::int64_t position = call.has_input(2) ? call.input(2).as_integer() : std::ssize(items);
  if (position != std::ssize(items))
    position = static_cast<std::int64_t>(normalize_axis(position, std::ssize(items)));
  items.insert(items.begin() + position, call.input(1));
  return sequence_of(call, std::move(items));
}

Value item_at(const Call& call) {
  return items_of(call)[normalize_axis(call.input(1).as_integer(), std::ssize(items_of(call)))];
}

}  // namespace

OperatorTable sequence_operators() {
  return {
      {"ConcatFromSequence", single(concat_from_sequence)},
      {"SequenceAt", single(item_at)},
      {"SequenceConstruct", single([](const Call& call) { return sequence_of(call, call.all_inputs()); })},
      {"SequenceEmpty", single([](const Call& call) { return sequence_of(call, {}); })},
      {"SequenceInsert", single(insert)},
      {"SequenceLength", single([](const Call& call) { return Value::integer(std::ssize(items_of(call))); })},
      {"SplitToSequence", single(split_to_sequence)},
  };
}

}  // namespace harrow
