#include "data/table_layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Fields = std::vector<size_t>;

/// Nothing if no input has a field of its name.
Fields match_names(const CsvTable& table, const Columns& inputs, const Fields& offered) {
  std::map<std::string, Fields> exact;
  std::map<std::string, Fields> alike;
  for (const size_t field : offered) {
    exact[table.fields()[field].name].push_back(field);
    alike[simplified(table.fields()[field].name)].push_back(field);
  }
  Fields fields;
  const InputColumn* missing = nullptr;
  for (const InputColumn& input : inputs) {
    if (input.name.empty() || !table.has_heading()) return {};
    const Fields& found = exact.contains(input.name) ? exact[input.name] : alike[simplified(input.name)];
    if (found.size() > 1) {
      reject(table.file(),
             "its columns {} and {} both have the name of the input {}; leave one out with --column {}=skip",
             found[0] + 1, found[1] + 1, excerpt(input.name), found[1] + 1);
    }
    if (found.empty()) missing = &input;
    if (!found.empty()) fields.push_back(found[0]);
  }
  if (missing != nullptr && !fields.empty())
    reject(table.file(), "its heading names some of the model's inputs, but not {}; rename that column",
           excerpt(missing->name));
  return fields;
}

/// Strings go to the inputs that take strings, and numbers to the others, if there are as many of each.
Fields match_order(const CsvTable& table, const Columns& inputs, Fields offered) {
  const auto is_text = [&](size_t field) { return table.fields()[field].is_text(); };
  if (std::ranges::count_if(offered, is_text) != std::ranges::count_if(inputs, &InputColumn::is_text))
    return offered;
  auto number = std::ranges::stable_partition(offered, is_text).begin();
  auto text = offered.begin();
  Fields fields;
  for (const InputColumn& input : inputs) fields.push_back(input.is_text ? *text++ : *number++);
  return fields;
}

}  // namespace

TableOffer TableOffer::of(const CsvTable& table, const Columns& inputs, std::span<const ColumnRule> rules,
                          std::optional<size_t> label) {
  const std::vector<CsvTable::Field>& all = table.fields();
  std::set<size_t> left_out;
  if (label) left_out.insert(*label);
  for (const ColumnRule& rule : rules) {
    if (rule.kind == ColumnRule::Kind::kSkipped) left_out.insert(table.find_field(rule.name, "--column"));
  }
  TableOffer offer;
  for (size_t field = 0; field < all.size(); ++field) {
    const bool is_index = table.has_heading() && (all[field].name.empty() || all[field].name == "Unnamed: 0");
    if (!all[field].is_blank() && !is_index && !left_out.contains(field)) offer.others.push_back(field);
  }
  offer.named = match_names(table, inputs, offer.others);
  const std::set<size_t> taken(offer.named.begin(), offer.named.end());
  std::erase_if(offer.others, [&](size_t field) { return taken.contains(field); });
  return offer;
}

TableLayout TableLayout::of(const CsvTable& table, const Columns& inputs, std::span<const ColumnRule> rules,
                            const std::string& label_column) {
  std::optional<size_t> label;
  if (label_column != kNoLabels) label = table.find_field(label_column, "--label-column");
  TableOffer offer = TableOffer::of(table, inputs, rules, label);
  if (!offer.named.empty()) return {std::move(offer.named), /*is_by_name=*/true, label};
  if (offer.others.size() != inputs.size()) {
    reject(table.file(), "it has {} for the model's {}; {}", count_of(std::ssize(offer.others), "column"),
           count_of(std::ssize(inputs), "input"),
           offer.others.size() > inputs.size()
               ? "name the labels with --label-column, and leave others out with --column NAME=skip"
           : table.fields().size() == 1 ? "put commas, semicolons or tabs between its cells"
                                        : "is it the right model?");
  }
  return {match_order(table, inputs, std::move(offer.others)), /*is_by_name=*/false, label};
}

Spread TableLayout::spread(const CsvTable& table) const {
  Spread all;
  for (const size_t field : fields) all.add(table.fields()[field].spread);
  return all;
}

}  // namespace harrow
