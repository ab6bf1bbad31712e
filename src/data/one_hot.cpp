#include "data/one_hot.h"

#include <algorithm>
#include <bit>
#include <set>

namespace harrow {
namespace {

/// With fewer rows, unrelated neighbours can make up a group by chance.
constexpr std::int64_t kRowsForProof = 12;

}  // namespace

/// Of inputs of which no row has two.
struct Flags::Union {
  Bits bits;
  std::int64_t rows = 0;
  /// How many of the inputs any row has.
  int used = 0;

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
    groups.push_back({stem, inputs, all.rows < rows_});
    taken.insert(inputs.begin(), inputs.end());
  }
  return groups;
}

std::vector<OneHot> Flags::groups(std::span<const std::string> names) const {
  std::vector<OneHot> groups = named_groups(names);
  std::set<std::uint32_t> taken;
  for (const OneHot& group : groups) {
    if (!group.may_be_empty) taken.insert(group.inputs.begin(), group.inputs.end());
  }
  std::set<std::uint32_t> in_runs;
  for (auto first = bits_.begin(); first != bits_.end() && rows_ >= kRowsForProof; ++first) {
    OneHot run;
    Union all;
    for (std::uint32_t input = first->first; all.rows < rows_ && has(input) && !taken.contains(input);
         ++input) {
      if (in_runs.contains(input) || !all.add(bits_.at(input)) || all.used == 0) break;
      run.inputs.push_back(input);
    }
    if (all.rows < rows_ || all.used < 2) continue;
    in_runs.insert(run.inputs.begin(), run.inputs.end());
    groups.push_back(std::move(run));
  }
  // A run proves more than names do.
  std::erase_if(groups, [&](const OneHot& group) {
    return group.may_be_empty &&
           std::ranges::any_of(group.inputs, [&](std::uint32_t input) { return in_runs.contains(input); });
  });
  return groups;
}

}  // namespace harrow
