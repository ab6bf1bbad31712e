#include "problem/input_cache.h"

#include "problem/binding.h"

#include "spec/vnnlib.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/packing.h"

namespace harrow {

namespace fs = std::filesystem;

InputCache::InputCache(const Plan& plan, Hashes known)
    : wiring_(plan.source.wiring),
      targeting_{plan.property.classes, plan.property.disjuncts,
                 1 + static_cast<int>(plan.property.ensemble.size())},
      run_seconds_(plan.source.run_seconds),
      hashes_(std::move(known)) {}

const DataSource& InputCache::expect(const Recipe& recipe, const std::optional<TableColumns>& table) {
  return *data_.get([&] { return std::make_unique<const DataSource>(recipe, *this, table); });
}

ArrayFile& InputCache::arrays(const fs::path& path) {
  return open_arrays(path, {});
}

ArrayFile& InputCache::open_arrays(const fs::path& path, const ArrayIndex& index) {
  return *arrays_.get([&] {
    auto opened = std::make_unique<ArrayFile>(path, index);
    if (!opened->uses_given_index()) note(identify_input(path), hash_input(path));
    return opened;
  });
}

ArrayFile& InputCache::begin_arrays(const fs::path& path) {
  return *arrays_.get([&] {
    auto opened = std::make_unique<ArrayFile>(path);
    hashing_ = std::async(std::launch::async, [this, path] { note(identify_input(path), hash_input(path)); });
    return opened;
  });
}

void InputCache::await_hash() {
  if (hashing_.valid()) hashing_.get();
}

const std::vector<OneHot>& InputCache::one_hot(const fs::path& path, const std::string& array) {
  return one_hot_.get([&] { return one_hot_in(arrays(path), array); });
}

std::uint64_t InputCache::model_bytes(const fs::path& path) {
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = model_bytes_.try_emplace(path);
  if (is_new) known->second = estimate_input_size(path);
  return known->second;
}

void InputCache::pack(Packer& packer, std::span<const Instance> rows) {
  for (const Instance* before = nullptr; const Instance& row : rows) {
    if (before == nullptr || before->onnx_path != row.onnx_path) {
      for (const ModelFile& model : row.models()) model_bytes(model.path);
    }
    before = &row;
  }
  packer(model_bytes_, hashes_);
  if (rows.empty() || rows[0].recipe.empty()) return;
  const Recipe recipe = recipe_of(rows[0]);
  const std::string& file = rows[0].vnnlib_path;
  if (recipe.is_csv()) {
    table(file, recipe.decimal).pack(packer);
    packer(expect(recipe).table_of(rows[0]).survey());
  } else if (!recipe.array.empty()) {
    packer(arrays(file).index(recipe.arrays.empty() ? std::vector{recipe.array} : recipe.arrays));
    if (recipe.has_one_hot) packer(one_hot(file, recipe.array));
  }
}

void InputCache::adopt(Unpacker& unpacker, std::span<const Instance> rows) {
  unpacker(model_bytes_);
  for (const auto& [path, hash] : unpacker.next<Hashes>()) note(path, hash);
  if (rows.empty() || rows[0].recipe.empty()) return;
  const Recipe recipe = recipe_of(rows[0]);
  if (recipe.is_csv()) {
    table_.get([&] { return CsvTable(unpacker); });
    table_survey_ = unpacker.next<TableSurvey>();
  } else if (!recipe.array.empty()) {
    open_arrays(rows[0].vnnlib_path, unpacker.next<ArrayIndex>());
    if (recipe.has_one_hot) one_hot_.get([&] { return unpacker.next<std::vector<OneHot>>(); });
  }
}

const CsvTable& InputCache::table(const fs::path& path, DecimalMark mark) {
  return table_.get([&] {
    std::string hash;
    std::string bytes = read_input(path, &hash);
    note(identify_input(path), hash);
    return CsvTable(std::move(bytes), path, mark);
  });
}

void InputCache::expect(const fs::path& path, const std::string& hash) {
  const std::scoped_lock lock(mutex_);
  hashes_.try_emplace(path, hash);
}

std::shared_ptr<const Model> InputCache::read_model(const ModelFiles& files, const Spec& spec,
                                                    const Model* like) {
  if (like == nullptr && files.size() == 1 && spec.networks.empty() && spec.whole_inputs.empty() &&
      !spec.has_gaps) {
    if (const auto kept = kept_model(files[0].path, spec.inputs, spec.outputs, spec.heeds_labels))
      return kept->shared_model();
  }
  auto model = std::make_shared<Model>(
      bind_model(spec, files, wiring_, [this](const fs::path& path) { return read_onnx(path); }, like));
  model->run_seconds = run_seconds_;
  return model;
}

std::shared_ptr<const Model> InputCache::read_model(const fs::path& path) {
  return std::make_shared<const Model>(std::vector{plain_network(read_onnx(path), 0, 0, wiring_)});
}

std::shared_ptr<const Replayer> InputCache::replayer_of(std::shared_ptr<const Model> model) const {
  {
    const std::scoped_lock lock(mutex_);
    if (kept_ && kept_->shared_model() == model) return kept_;
  }
  return std::make_shared<const Replayer>(std::move(model));
}

std::shared_ptr<const Replayer> InputCache::load_reference(Network network) {
  std::vector<Network> networks;
  networks.push_back(std::move(network));  // no copy may keep the parsed file beside ONNX Runtime's
  auto model = std::make_shared<Model>(std::move(networks));
  model->run_seconds = run_seconds_;
  auto replayer = std::make_shared<const Replayer>(std::move(model));
  const std::scoped_lock lock(mutex_);
  return kept_ = std::move(replayer);
}

std::shared_ptr<const Replayer> InputCache::reference_model(const fs::path& path, std::int64_t inputs,
                                                            std::int64_t outputs, bool heeds_label) {
  if (auto kept = kept_model(path, inputs, outputs, heeds_label)) return kept;
  Network network = plain_network(read_onnx(path), inputs, outputs, wiring_);
  if (heeds_label) network.heed_label();
  return load_reference(std::move(network));
}

std::shared_ptr<const Replayer> InputCache::kept_model(const fs::path& path, std::int64_t inputs,
                                                       std::int64_t outputs, bool heeds_label) const {
  const std::scoped_lock lock(mutex_);
  if (!kept_) return nullptr;
  const Network& own = kept_->model().networks[0];
  if (own.file.path != path || kept_->model().input_count() != inputs) return nullptr;
  Network wanted = plain_network(own.file, inputs, outputs, wiring_);
  if (heeds_label) wanted.heed_label();
  const bool is_same = wanted.label == own.label && wanted.batch == own.batch &&
                       std::ranges::equal(wanted.inputs, own.inputs, {}, &Port::shape, &Port::shape) &&
                       std::ranges::equal(wanted.outputs, own.outputs, {}, &Output::name, &Output::name);
  return is_same ? kept_ : nullptr;
}

OnnxFile InputCache::read_onnx(const fs::path& path) {
  return {read(path), path,
          [&](const fs::path& weights) {
            std::string content = read(weights);
            const std::scoped_lock lock(mutex_);
            weight_files_[path].insert(weights);
            return content;
          },
          wiring_.nnet_scaling};
}

std::shared_ptr<const Query> InputCache::read_spec(const fs::path& path) {
  {
    const std::scoped_lock lock(mutex_);
    if (auto query = specs_[path].lock()) return query;
  }
  InputStream stream(path);
  Spec spec = parse_vnnlib([&](std::span<char> buffer) { return stream.read(buffer); }, path);
  note(path, stream.hash());
  auto query = std::make_shared<const Query>(std::move(spec), path, targeting_);
  const std::scoped_lock lock(mutex_);
  specs_[path] = query;
  return query;
}

std::shared_ptr<const Query> InputCache::query_of(const Instance& instance, double epsilon) {
  if (instance.recipe.empty()) return read_spec(instance.vnnlib_path);
  return data_.get([&] { return std::make_unique<const DataSource>(recipe_of(instance), *this); })
      ->query_of(instance, epsilon, targeting_);
}

Hashes InputCache::hashes_of(const fs::path& path) const {
  const std::scoped_lock lock(mutex_);
  Hashes hashes = {{path, hashes_.at(path)}};
  if (const auto found = weight_files_.find(path); found != weight_files_.end()) {
    for (const std::string& weights : found->second) hashes[weights] = hashes_.at(weights);
  }
  return hashes;
}

std::string InputCache::read(const fs::path& path) {
  std::string hash;
  std::string content = read_input(path, &hash);
  note(path, hash);
  return content;
}

void InputCache::note(const fs::path& path, const std::string& hash) {
  const std::scoped_lock lock(mutex_);
  if (hashes_.try_emplace(path, hash).first->second != hash) {
    reject(path.string(),
           "this file has changed since the run first read it; restore it, or start a new run");
  }
}

}  // namespace harrow
