#include "campaign/same_inputs.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "support/input_file.h"
#include "support/input_locator.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMend = "resume with the same inputs, or start a new run with another --out";

class InputMatcher {
 public:
  explicit InputMatcher(const Hashes& earlier) : earlier_(earlier) {}

  bool match(const Instance& was, const Instance& is) {
    if (!match_file(was.vnnlib_path, is.vnnlib_path)) return false;
    if (was.onnx_path.empty() || !seen_models_.emplace(was.onnx_path, is.onnx_path).second) return true;
    return std::ranges::equal(was.models(), is.models(), [&](const ModelFile& before, const ModelFile& now) {
      note_model(before.path, now.path);
      return before.network == now.network && match_file(before.path, now.path);
    });
  }

  /// Takes a file that no row names, if the run has read one with its content.
  void offer(const fs::path& file) {
    if (earlier_.contains(file)) return;
    const std::string hash = hash_input(file);
    const auto same = std::ranges::find(earlier_, hash, &Hashes::value_type::second);
    if (same == earlier_.end()) return;
    note_model(same->first, file);
    hashes_.checked[file] = hash;
  }

  /// Adds the files that no row names, such as external weights.
  InputHashes finish(const fs::path& folder) && {
    std::set<std::string> matched;
    for (const Hashes* some : {&hashes_.checked, &hashes_.unchecked}) {
      for (const auto& [path, hash] : *some) matched.insert(hash);
    }
    std::vector<fs::path> near = {folder};
    for (const auto& [was, is] : model_folders_) near.push_back(is);
    InputLocator locator(near);
    Hashes missing;
    for (const auto& [path, hash] : earlier_) {
      if (matched.contains(hash)) continue;
      const fs::path file = beside_model(path).value_or(locator.find(path, hash));
      (fs::exists(locate_input(file)) ? hashes_.unchecked : missing)[file] = hash;
    }
    // The store also has the places where a file lay before it moved.
    for (const auto& [path, hash] : hashes_.unchecked) matched.insert(hash);
    std::erase_if(missing, [&](const auto& file) { return matched.contains(file.second); });
    hashes_.unchecked.merge(missing);
    return std::move(hashes_);
  }

 private:
  bool match_file(const std::string& was, const std::string& is) {
    if (was.empty()) return true;
    const auto known = earlier_.find(was);
    if (was == is || locate_input(was) == is) {
      if (known != earlier_.end()) hashes_.unchecked[is] = known->second;
      return true;
    }
    if (known == earlier_.end()) return fs::path(was).filename() == fs::path(is).filename();  // never read
    if (earlier_.contains(is) && earlier_.at(is) != known->second) return false;
    if (!hashes_.checked.contains(is)) hashes_.checked[is] = hash_input(is);
    return hashes_.checked[is] == known->second;
  }

  void note_model(const fs::path& was, const fs::path& is) {
    if (was.parent_path() != is.parent_path()) model_folders_[was.parent_path()] = is.parent_path();
  }

  /// Where a file lies now that lay in the folder of a model which has moved.
  [[nodiscard]] std::optional<fs::path> beside_model(const fs::path& file) const {
    for (const auto& [was, is] : model_folders_) {
      const fs::path inside = file.lexically_relative(was);
      if (*inside.begin() != ".." && fs::exists(is / inside)) return is / inside;
    }
    return std::nullopt;
  }

  const Hashes& earlier_;
  InputHashes hashes_;
  std::set<std::pair<std::string, std::string>> seen_models_;
  std::map<fs::path, fs::path> model_folders_;
};

}  // namespace

InputHashes match_inputs(const RunTables& earlier, std::span<const Instance> instances, const Plan& plan,
                         const fs::path& folder) {
  const std::vector<Instance>& before = earlier.run().instances;
  if (before.size() != instances.size()) {
    reject(folder.string(), "the run has {} rows, and the inputs now have {}; {}", before.size(),
           instances.size(), kMend);
  }
  InputMatcher matcher(earlier.hashes);
  for (size_t row = 0; row < instances.size(); ++row) {
    const Instance& now = instances[row];
    if (before[row].recipe != now.recipe) {
      reject(folder.string(), "row {} was made from its data in another way, or had another label; {}",
             row + 1, kMend);
    }
    if (matcher.match(before[row], now)) continue;
    reject(folder.string(), "row {} was {} with {}, and is now {} with {}, whose content differs; {}",
           row + 1, before[row].onnx_path, before[row].vnnlib_path, now.onnx_path, now.vnnlib_path, kMend);
  }
  for (const fs::path& member : plan.property.ensemble) matcher.offer(identify_input(member));
  if (plan.region.norm == Norm::kEdits) matcher.offer(identify_input(plan.source.tokenizer));
  return std::move(matcher).finish(folder);
}

}  // namespace harrow
