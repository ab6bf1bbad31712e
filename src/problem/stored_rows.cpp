#include "problem/stored_rows.h"

#include <algorithm>
#include <utility>

#include "problem/binding.h"
#include "problem/ensemble.h"
#include "property/task_property.h"
#include "support/error.h"
#include "support/input_file.h"

namespace harrow {

namespace fs = std::filesystem;

StoredRows::StoredRows(const RunTables& run, const fs::path& place, Plan rules)
    : run_(run), locator_({place}), rules_(std::move(rules)), cache_(rules_, run.hashes) {
  for (std::vector<fs::path>* models : {&rules_.property.ensemble, &rules_.property.defended}) {
    for (fs::path& model : *models) model = locate_model(identify_input(model));
  }
  if (rules_.region.norm == Norm::kEdits)
    cache_.move_tokenizer(locate(identify_input(rules_.source.tokenizer)));
}

fs::path StoredRows::locate(const fs::path& was) {
  const auto known = run_.hashes.find(was);
  if (known == run_.hashes.end()) return locator_.find(was);
  fs::path is = locator_.find(was, known->second);
  cache_.expect(is, known->second);
  return is;
}

/// Its external weights have moved with it.
fs::path StoredRows::locate_model(const fs::path& was) {
  fs::path is = locate(was);
  if (is == was || !moved_models_.insert(was.parent_path()).second) return is;
  const std::string folder = was.parent_path() / "";
  for (auto file = run_.hashes.lower_bound(folder);
       file != run_.hashes.end() && file->first.starts_with(folder); ++file)
    cache_.expect(is.parent_path() / file->first.substr(folder.size()), file->second);
  return is;
}

Instance StoredRows::instance(std::int64_t row) {
  Instance instance = stored(row);
  ModelFiles models = instance.models();
  for (ModelFile& model : models) model.path = locate_model(model.path);
  instance.onnx_path = to_string(models);
  instance.vnnlib_path = locate(instance.vnnlib_path);
  return instance;
}

void StoredRows::refuse_texts(const char* command) const {
  if (rules_.region.norm == Norm::kEdits)
    reject(command,
           "it works on numbers, and the run is on texts; for the fewest edits, run with several, as in "
           "--edits 1,2,4");
}

void StoredRows::refuse_tasks(const char* command) const {
  const std::string task = stored(1).recipe.empty() ? "" : recipe_of(stored(1)).terms.task;
  if (task != "margin" && std::ranges::count(task_names(), task) > 0)
    reject(command, "it does not go with --task {}, which holds one model to its own outputs", task);
}

FindingEntries StoredRows::by_model(FindingEntries findings) const {
  std::ranges::stable_sort(findings, {},
                           [&](const FindingEntry* f) -> const auto& { return stored(f->row).onnx_path; });
  return findings;
}

StoredRows::Row StoredRows::open(std::int64_t row, double epsilon) {
  if (std::exchange(opened_, {}) != std::pair(row, epsilon)) {
    const Instance located = instance(row);
    std::shared_ptr<const Query> query = cache_.query_of(located, epsilon);
    if (std::string use = use_of(located, query->spec()); !last_.oracle || use != use_) {
      last_.oracle.reset();
      auto oracle = std::make_shared<Oracle>();
      for (const ModelFiles& files : member_files(located.models(), rules_))
        oracle->add(cache_.replayer_of(
            cache_.read_model(files, query->spec(), oracle->members().empty() ? nullptr : &oracle->model())));
      last_.oracle = std::move(oracle);
      use_ = std::move(use);
    }
    last_.domain = std::make_shared<const Domain>(std::move(query), last_.oracle->model(), rules_.region);
  }
  opened_ = {row, epsilon};
  return last_;
}

}  // namespace harrow
