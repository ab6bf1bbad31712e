#include "problem/packed_rows.h"

#include <algorithm>

#include "problem/input_cache.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/machine.h"
#include "support/packing.h"

namespace harrow {
namespace {

template <typename T>
void pack_change(Packer& packer, const T& /*was*/, const T& is) {
  packer(is);
}

/// The lengths of the start and of the end that stay, and what lies between them.
void pack_change(Packer& packer, const std::string& was, const std::string& is) {
  const auto start = std::ranges::mismatch(is, was).in1 - is.begin();
  const auto end = std::mismatch(is.rbegin(), is.rend() - start, was.rbegin(), was.rend() - start).first;
  packer(start, end - is.rbegin(), std::string_view(is.begin() + start, end.base()));
}

template <typename T>
void unpack_change(Unpacker& unpacker, T& value) {
  unpacker(value);
}

void unpack_change(Unpacker& unpacker, std::string& text) {
  const auto start = unpacker.next<size_t>();
  const auto end = unpacker.next<size_t>();
  text.replace(start, text.size() - start - end, unpacker.next<std::string_view>());
}

/// Each row has a bit for each member that has changed, and then those changes.
template <size_t... Member>
void pack_instances(Packer& packer, std::span<const Instance> rows, std::index_sequence<Member...> /*all*/) {
  using boost::pfr::get;
  const Instance blank;
  packer(rows.size());
  for (const Instance* was = &blank; const Instance& is : rows) {
    const size_t changed = ((static_cast<size_t>(get<Member>(*was) != get<Member>(is)) << Member) | ...);
    packer(changed);
    (((changed >> Member & 1) != 0 ? pack_change(packer, get<Member>(*was), get<Member>(is)) : void()), ...);
    was = &is;
  }
}

template <size_t... Member>
std::vector<Instance> unpack_instances(Unpacker& unpacker, std::index_sequence<Member...> /*all*/) {
  std::vector<Instance> rows;
  const auto count = unpacker.next<size_t>();
  rows.reserve(count);
  for (Instance row; rows.size() < count; rows.push_back(row)) {
    const auto changed = unpacker.next<size_t>();
    (((changed >> Member & 1) != 0 ? unpack_change(unpacker, boost::pfr::get<Member>(row)) : void()), ...);
  }
  return rows;
}

constexpr auto kInstanceMembers = std::make_index_sequence<boost::pfr::tuple_size_v<Instance>>();

bool is_in_sight(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// A rank that sees these is taken to see all inputs: the first row's model, and the folder of its other
/// file.
std::vector<std::string> landmarks_of(std::span<const Instance> rows) {
  const auto row = std::ranges::find(rows, "", &Instance::error);
  if (row == rows.end()) return {};
  std::vector<std::string> paths = {std::filesystem::path(row->vnnlib_path).parent_path()};
  for (const ModelFile& model : row->models()) paths.push_back(model.path);
  std::erase_if(paths, std::not_fn(is_in_sight));
  return paths;
}

}  // namespace

std::string pack_rows(const Rows& rows, InputCache& files) {
  Packer packer;
  packer(landmarks_of(rows.instances), rows.classes, rows.radii);
  pack_instances(packer, rows.instances, kInstanceMembers);
  files.pack(packer, rows.instances);
  return std::move(packer).message();
}

Rows unpack_rows(std::string_view message, InputCache& files) {
  Unpacker unpacker(message);
  for (const std::string& path : unpacker.next<std::vector<std::string>>()) {
    if (!is_in_sight(path))
      reject(path, "a rank on {} does not see this; the inputs must have the same path on all nodes",
             host_name());
  }
  Rows rows;
  unpacker(rows.classes, rows.radii);
  rows.instances = unpack_instances(unpacker, kInstanceMembers);
  files.adopt(unpacker, rows.instances);
  return rows;
}

}  // namespace harrow
