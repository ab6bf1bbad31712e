#include "stepper/kernel/goals.h"

#include <cstring>
#include <span>

#include "stepper/kernel/job.h"

namespace harrow::kernel {
namespace {

/// Returns where they begin. All these types are aligned as an int is.
template <typename T>
int append(std::vector<std::byte>& bytes, const std::vector<T>& values) {
  static_assert(alignof(T) == alignof(int));
  const auto first = static_cast<int>(bytes.size());
  const std::span<const std::byte> more = std::as_bytes(std::span(values));
  bytes.insert(bytes.end(), more.begin(), more.end());
  return first;
}

template <typename Entry>
void set_entry(std::vector<std::byte>& bytes, int first, int number, const Entry& entry) {
  std::memcpy(&bytes[first + number * sizeof(Entry)], &entry, sizeof(Entry));
}

std::vector<Dependence> dependences_of(const InputConstraints& constraints) {
  std::vector<Dependence> all;
  for (const InputConstraint& constraint : constraints.all) {
    const auto input = static_cast<int>(constraint.input);
    for (const Term& source : constraint.sources)
      all.push_back({input, static_cast<int>(source.index), static_cast<float>(source.coefficient),
                     constraint.lower, constraint.upper});
    if (constraint.sources.empty()) all.push_back({input, input, 0, constraint.lower, constraint.upper});
  }
  return all;
}

}  // namespace

Goals::Goals(const Lanes& lanes)
    : bytes(lanes.margin_functions.size() * sizeof(MarginEntry)),
      box_entries(append(bytes, std::vector<BoxEntry>(lanes.boxes.size()))) {
  for (const int number : lanes.margin_functions.added_since(0)) {
    const MarginFunction& function = lanes.margin_functions[number];
    const MarginEntry entry{append(bytes, function.terms), append(bytes, function.rows),
                            append(bytes, function.alternative_ends), function.view().alternatives};
    set_entry(bytes, 0, number, entry);
  }
  for (const int number : lanes.boxes.added_since(0)) {
    const std::vector<Dependence> dependences = dependences_of(lanes.boxes[number].constraints);
    set_entry(bytes, box_entries, number,
              BoxEntry{append(bytes, dependences), static_cast<int>(dependences.size())});
  }
}

}  // namespace harrow::kernel
