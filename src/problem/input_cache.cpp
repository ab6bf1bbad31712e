#include "problem/input_cache.h"

#include "problem/binding.h"

#include "model/tokenizer.h"
#include "spec/vnnlib.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/packing.h"
#include "support/text.h"

namespace harrow {

namespace fs = std::filesystem;

InputCache::InputCache(const Plan& plan, Hashes known)
    : given_wiring_(plan.source.wiring),
      tokenizer_(plan.region.norm == Norm::kEdits ? plan.source.tokenizer : fs::path()),
      targeting_{plan.property.classes, plan.property.disjuncts,
                 1 + static_cast<int>(plan.property.ensemble.size())},
      run_seconds_(plan.source.run_seconds),
      hashes_(std::move(known)) {}

const DataSource& InputCache::expect(const Recipe& recipe, const std::optional<TableColumns>& table,
                                     KnownAnswer known) {
  return *data_.get(
      [&] { return std::make_unique<const DataSource>(recipe, *this, table, std::move(known)); });
}

const Wiring& InputCache::wiring() {
  return wiring_.get([&] {
    Wiring wiring = given_wiring_;
    if (!tokenizer_.empty())
      wiring.tokenizer = std::make_shared<const Tokenizer>(
          decode_text(read(identify_input(tokenizer_)), tokenizer_), tokenizer_);
    return wiring;
  });
}

const Sentences& InputCache::sentences(const fs::path& path, const std::string& column) {
  return sentences_.get([&] {
    std::string bytes = read_input(path);
    note(identify_input(path), content_hash(bytes));
    return Sentences(std::move(bytes), path, column);
  });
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
  } else if (recipe.medium == Recipe::Medium::kFile && !recipe.array.empty()) {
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
  } else if (recipe.medium == Recipe::Medium::kFile && !recipe.array.empty()) {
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
    if (const auto same = kept_model(files[0].path, spec)) return same->shared_model();
  }
  auto model = std::make_shared<Model>(
      bind_model(spec, files, wiring(), [this](const fs::path& path) { return read_onnx(path); }, like));
  model->run_seconds = run_seconds_;
  return model;
}

std::shared_ptr<const Model> InputCache::read_model(const fs::path& path) {
  return std::make_shared<const Model>(std::vector{plain_network(read_onnx(path), 0, 0, wiring())});
}

std::shared_ptr<const Replayer> InputCache::kept() const {
  const std::scoped_lock lock(mutex_);
  return kept_;
}

std::shared_ptr<const Replayer> InputCache::replayer_of(std::shared_ptr<const Model> model) const {
  std::shared_ptr<const Replayer> own = kept();
  return own && own->shared_model() == model ? own
                                             : std::make_shared<const Replayer>(std::move(model), own.get());
}

std::shared_ptr<const Replayer> InputCache::load_reference(Network network) {
  std::vector<Network> networks;
  networks.push_back(std::move(network));  // no copy may keep the parsed file beside ONNX Runtime's
  auto model = std::make_shared<Model>(std::move(networks));
  model->run_seconds = run_seconds_;
  auto replayer = replayer_of(std::move(model));
  const std::scoped_lock lock(mutex_);
  return kept_ = std::move(replayer);
}

std::shared_ptr<const Replayer> InputCache::reference_model(const fs::path& path, const Spec& spec) {
  if (auto same = kept_model(path, spec)) return same;
  return load_reference(network_for(spec, read_onnx(path), wiring()));
}

std::shared_ptr<const Replayer> InputCache::kept_model(const fs::path& path, const Spec& spec) {
  std::shared_ptr<const Replayer> replayer = kept();
  if (!replayer) return nullptr;
  const Network& own = replayer->model().networks[0];
  if (own.file.path != path || std::cmp_not_equal(replayer->model().input_count(), spec.inputs))
    return nullptr;
  const Network wanted = network_for(spec, own.file, wiring());
  const bool is_same = wanted.label == own.label && wanted.batch == own.batch &&
                       wanted.standardizes == own.standardizes &&
                       std::ranges::equal(wanted.inputs, own.inputs, {}, &Port::shape, &Port::shape) &&
                       std::ranges::equal(wanted.outputs, own.outputs, {}, &Output::name, &Output::name);
  return is_same ? replayer : nullptr;
}

OnnxFile InputCache::read_onnx(const fs::path& path) {
  if (const auto replayer = kept(); replayer && replayer->model().networks[0].file.path == path) {
    OnnxFile file = replayer->model().networks[0].file;
    file.parse_again();
    return file;
  }
  if (wiring().tokenizer) {
    const std::scoped_lock lock(mutex_);
    companions_[path].insert(identify_input(tokenizer_));
  }
  return {read(path), path,
          [&](const fs::path& weights) {
            std::string content = read(weights);
            const std::scoped_lock lock(mutex_);
            companions_[path].insert(weights);
            return content;
          },
          given_wiring_.nnet_scaling};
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
  if (const auto found = companions_.find(path); found != companions_.end()) {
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
