#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "store/hdf5_file.h"

namespace harrow {

/// A table is a group of equally long one-dimensional datasets. A tuple of these describes one.
template <typename Record, typename Member>
struct Column {
  const char* name;
  Member Record::* member;
  /// A store of an earlier format version lacks it, and its records keep their default.
  bool added_later = false;

  using Stored = std::conditional_t<std::is_same_v<Member, bool>, std::int64_t, Member>;
};
template <typename Record, typename Member>
Column(const char*, Member Record::*) -> Column<Record, Member>;

template <typename Record, typename Member>
constexpr Column<Record, Member> later(Column<Record, Member> column) {
  column.added_later = true;
  return column;
}

/// `records` may be pointers to them.
template <typename Record, typename... Columns>
void write_table(Hdf5File& file, const std::string& group, const std::tuple<Columns...>& columns,
                 const std::vector<Record>& records) {
  const auto write = [&]<typename C>(const C& column) {
    constexpr bool kIsText = std::is_same_v<typename C::Stored, std::string>;
    std::vector<std::conditional_t<kIsText, const char*, typename C::Stored>> values;
    values.reserve(records.size());
    for (const Record& record : records) {
      if constexpr (kIsText) {
        values.push_back(std::invoke(column.member, record).c_str());
      } else {
        values.emplace_back(std::invoke(column.member, record));
      }
    }
    file.write_column(group + "/" + column.name, values);
  };
  std::apply([&](const auto&... column) { (write(column), ...); }, columns);
}

/// A table that is missing is empty.
template <typename Record, typename... Columns>
std::vector<Record> read_table(const Hdf5File& file, const std::string& group,
                               const std::tuple<Columns...>& columns) {
  std::vector<Record> records;
  if (!file.has(group)) return records;
  bool first = true;
  const auto read = [&]<typename C>(const C& column) {
    if (column.added_later && !file.has(group + "/" + column.name)) return;
    auto values = file.read_column<typename C::Stored>(group + "/" + column.name);
    if (std::exchange(first, false)) records.resize(values.size());
    if (values.size() != records.size())
      throw std::runtime_error("the columns of /" + group + " differ in length");
    for (size_t i = 0; i < values.size(); ++i) records[i].*column.member = std::move(values[i]);
  };
  std::apply([&](const auto&... column) { (read(column), ...); }, columns);
  return records;
}

}  // namespace harrow
