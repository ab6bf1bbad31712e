#include "data/one_hot.h"
#include "data/array_file.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

namespace harrow {
namespace {

/// Inputs exclude each other by more than chance if unrelated ones would have met in so many rows.
constexpr double kMeetingsForProof = 5;
/// Each row has exactly one of them by more than chance if they have so many zeros.
constexpr std::int64_t kZerosForProof = 10;

bool are_neighbours(const std::vector<std::uint32_t>& inputs) {
  return inputs.back() - inputs.front() + 1 == inputs.size();
}

}  // namespace

/// Of inputs of which no row has two.
struct Flags::Union {
  Bits bits;
  std::int64_t rows = 0;
  /// How many of the inputs any row has.
  int used = 0;
  /// The products of each two inputs' rows.
  std::int64_t pairs = 0;

  [[nodiscard]] double meetings(std::int64_t all) const {
    return static_cast<double>(pairs) / static_cast<double>(all);
  }

  /// Returns false, and changes nothing, if some row would have two.
  bool add(const Bits& more) {
    bits.resize(more.size());
    for (size_t i = 0; i < more.size(); ++i) {
      if ((bits[i] & more[i]) != 0) return false;
    }
    const std::int64_t before = rows;
    for (size_t i = 0; i < more.size(); ++i) {
      bits[i] |= more[i];
      rows += std::popcount(more[i]);
    }
    used += rows > before ? 1 : 0;
    pairs += before * (rows - before);
    return true;
  }
};

Flags::Flags(std::span<const std::uint32_t> inputs, std::int64_t rows) : rows_(rows) {
  for (const std::uint32_t input : inputs) bits_[input].resize((rows + kWord - 1) / kWord);
}

/// A name may have several beginnings, as `native_country_US` has. The shortest that makes a group counts.
std::vector<OneHot> Flags::named_groups(std::span<const std::string> names) const {
  std::map<std::string, std::vector<std::uint32_t>> by_stem;  // a stem comes before those that begin with it
  for (const auto& [input, bits] : bits_) {
    const bool is_named = input < names.size() && names[input] != "X_" + std::to_string(input);
    const std::string name = is_named ? names[input] : "";
    for (size_t end = 0; (end = name.find_first_of("_=.:[ ", end + 1)) != std::string::npos;)
      by_stem[name.substr(0, end)].push_back(input);
  }
  std::vector<OneHot> groups;
  std::set<std::uint32_t> taken;
  for (const auto& [stem, inputs] : by_stem) {
    Union all;
    const auto joins = [&](std::uint32_t input) {
      return !taken.contains(input) && all.add(bits_.at(input));
    };
    if (inputs.size() < 2 || !std::ranges::all_of(inputs, joins) || (all.used < 2 && all.rows < rows_))
      continue;
    const bool is_proven = all.rows == rows_ || all.meetings(rows_) >= kMeetingsForProof;
    const bool are_numbered =
        names[inputs[0]].find_first_not_of("0123456789]", stem.size() + 1) == std::string::npos;
    const auto has_stem = [&](const std::string& name) {
      return name.starts_with(names[inputs[0]].substr(0, stem.size() + 1));
    };
    if (!is_proven && (!are_neighbours(inputs) ||
                       (are_numbered && std::ranges::count_if(names, has_stem) > std::ssize(inputs))))
      continue;
    groups.push_back({stem, inputs, all.rows < rows_, is_proven});
    taken.insert(inputs.begin(), inputs.end());
  }
  return groups;
}

std::vector<OneHot> Flags::runs(const std::set<std::uint32_t>& taken, bool may_be_empty) const {
  std::vector<OneHot> found;
  for (auto first = bits_.begin(); first != bits_.end(); ++first) {
    OneHot run{.may_be_empty = may_be_empty};
    Union all;
    for (std::uint32_t input = first->first; all.rows < rows_ && has(input) && !taken.contains(input);
         ++input) {
      const double before = all.meetings(rows_);
      if (!all.add(bits_.at(input)) || all.used == 0) break;
      if (may_be_empty && !run.inputs.empty() && all.meetings(rows_) - before < kMeetingsForProof) break;
      run.inputs.push_back(input);
    }
    const bool is_full = all.rows == rows_ && rows_ * (all.used - 1) >= kZerosForProof;
    if (run.inputs.size() < 2 || (!may_be_empty && !is_full)) continue;
    first = bits_.find(run.inputs.back());
    found.push_back(std::move(run));
  }
  return found;
}

/// A group that every row has comes before one that may be empty, and then names come before places.
std::vector<OneHot> Flags::groups(std::span<const std::string> names) const {
  const std::vector<OneHot> named = named_groups(names);
  std::vector<OneHot> groups;
  std::set<std::uint32_t> taken;
  const auto take = [&](const OneHot& group) {
    if (std::ranges::any_of(group.inputs, [&](std::uint32_t input) { return taken.contains(input); })) return;
    taken.insert(group.inputs.begin(), group.inputs.end());
    groups.push_back(group);
  };
  for (const bool may_be_empty : {false, true}) {
    for (const OneHot& group : named) {
      if (group.may_be_empty == may_be_empty) take(group);
    }
    std::ranges::for_each(runs(taken, may_be_empty), take);
  }
  return groups;
}

std::vector<OneHot> one_hot_in(ArrayFile& file, const std::string& array) {
  const Shape& shape = std::ranges::find(file.arrays(), array, &Tensor::name)->shape;
  const auto width = static_cast<size_t>(shape.at(1));
  std::vector<std::uint32_t> inputs(width);
  std::iota(inputs.begin(), inputs.end(), 0);
  Flags flags(inputs, shape[0]);
  std::int64_t row = 0;
  file.scan(array, [&](const Tensor& slice) {
    const std::vector<double> values = slice.values();
    for (size_t at = 0; at < values.size(); at += width, ++row) {
      std::erase_if(inputs, [&](std::uint32_t input) {
        const double value = values[at + input];
        if (value == 1) flags.set(input, row);
        if (value != 0 && value != 1) flags.drop(input);
        return !flags.has(input);
      });
    }
    return inputs.size() > 1;
  });
  return flags.groups({});
}

}  // namespace harrow
