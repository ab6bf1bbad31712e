#include "support/input_locator.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "harrow/error.h"
#include "support/input_file.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

bool has_hash(const fs::path& file, const std::string& hash) {
  try {
    return hash.empty() || hash_input(file) == hash;
  } catch (const InputError&) {
    return false;
  }
}

void add_once(std::vector<fs::path>& paths, const fs::path& path) {
  if (std::ranges::count(paths, path) == 0) paths.push_back(path);
}

}  // namespace

InputLocator::InputLocator(std::vector<fs::path> near) {
  near.emplace_back(".");
  for (const fs::path& start : near) {
    std::error_code ignored;
    for (fs::path root = fs::weakly_canonical(fs::absolute(start, ignored), ignored);
         root.has_relative_path(); root = root.parent_path())
      add_once(roots_, root);
  }
}

const std::vector<fs::path>& InputLocator::folders_like(const fs::path& folder) {
  const auto [known, is_new] = folders_.try_emplace(folder);
  const fs::path tail = folder.relative_path();
  for (auto first = tail.begin(); is_new; ++first) {
    for (const fs::path& root : roots_) {
      std::error_code ignored;
      const fs::path other = std::accumulate(first, tail.end(), root, std::divides());
      if (other != folder && fs::is_directory(other, ignored)) add_once(known->second, other);
    }
    if (first == tail.end()) break;
  }
  return known->second;
}

fs::path InputLocator::find(const fs::path& was, const std::string& hash) {
  const auto [known, is_new] = found_.try_emplace(was, was);
  if (!is_new || was.empty()) return known->second;
  std::vector<fs::path> files = {was};
  for (const fs::path& folder : folders_like(was.parent_path())) files.push_back(folder / was.filename());
  std::erase_if(files, [](const fs::path& file) {
    std::error_code ignored;
    return !fs::exists(locate_input(file), ignored);
  });
  if (files == std::vector{was}) return was;  // its reader checks the hash
  const auto right = std::ranges::find_if(files, [&](const fs::path& file) { return has_hash(file, hash); });
  if (right != files.end() && *right != was) known->second = identify_input(*right);
  return known->second;
}

}  // namespace harrow
