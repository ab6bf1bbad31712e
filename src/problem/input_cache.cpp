#include "problem/input_cache.h"

#include "data/recipe.h"
#include "problem/binding.h"
#include "problem/data_reader.h"
#include "spec/vnnlib.h"
#include "support/error.h"
#include "support/input_file.h"

namespace harrow {

namespace fs = std::filesystem;

InputCache::InputCache(const Options& options, Hashes known)
    : wiring_(Wiring::parse(options.outputs, options.hold, options.nnet_scaling)),
      targeting_{Selection::parse(options.target, 0), Selection::parse(options.disjuncts, 1),
                 1 + static_cast<int>(options.ensemble.size())},
      run_seconds_(
          std::clamp(options.time.value_or(kInfinity) / 10, limits::kLeastRunSeconds, limits::kRunSeconds)),
      hashes_(std::move(known)),
      data_(std::make_shared<DataReader>(*this)) {}

void InputCache::expect(const fs::path& path, const std::string& hash) {
  const std::scoped_lock lock(mutex_);
  hashes_.try_emplace(path, hash);
}

std::shared_ptr<const Model> InputCache::read_model(const ModelFiles& files, const Spec& spec,
                                                    const Model* like) {
  if (like == nullptr && files.size() == 1 && spec.networks.empty() && spec.whole_inputs.empty()) {
    if (const auto kept = kept_model(files[0].path, spec.inputs, spec.outputs, spec.heeds_labels))
      return kept->model();
  }
  auto model = std::make_shared<Model>(
      bind_model(spec, files, wiring_, [this](const fs::path& path) { return read_onnx(path); }, like));
  model->run_seconds = run_seconds_;
  return model;
}

std::shared_ptr<const Model> InputCache::read_model(const fs::path& path) {
  return std::make_shared<const Model>(std::vector{plain_network(read_onnx(path), 0, 0, wiring_)});
}

std::shared_ptr<const Replayer> InputCache::replayer_of(const Model& model) const {
  {
    const std::scoped_lock lock(mutex_);
    if (kept_ && kept_->model().get() == &model) return kept_->replayer();
  }
  return std::make_shared<const Replayer>(model);
}

std::shared_ptr<const ReferenceModel> InputCache::load_reference(Network network) {
  auto model = std::make_shared<const ReferenceModel>(std::move(network), run_seconds_);
  const std::scoped_lock lock(mutex_);
  return kept_ = std::move(model);
}

std::shared_ptr<const ReferenceModel> InputCache::reference_model(const fs::path& path, std::int64_t inputs,
                                                                  std::int64_t outputs, bool heeds_label) {
  if (auto kept = kept_model(path, inputs, outputs, heeds_label)) return kept;
  Network network = plain_network(read_onnx(path), inputs, outputs, wiring_);
  if (heeds_label) network.heed_label();
  return load_reference(std::move(network));
}

std::shared_ptr<const ReferenceModel> InputCache::kept_model(const fs::path& path, std::int64_t inputs,
                                                             std::int64_t outputs, bool heeds_label) const {
  const std::scoped_lock lock(mutex_);
  if (!kept_ || kept_->network().file.path != path || kept_->model()->input_count() != inputs) return nullptr;
  const Network& own = kept_->network();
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

std::shared_ptr<const SpecPlan> InputCache::read_spec(const fs::path& path) {
  {
    const std::scoped_lock lock(mutex_);
    if (auto plan = specs_[path].lock()) return plan;
  }
  InputStream stream(path);
  Spec spec = parse_vnnlib([&](std::span<char> buffer) { return stream.read(buffer); }, path);
  note(path, stream.hash());
  auto plan = std::make_shared<const SpecPlan>(std::move(spec), path, targeting_);
  const std::scoped_lock lock(mutex_);
  specs_[path] = plan;
  return plan;
}

std::shared_ptr<const SpecPlan> InputCache::spec_of(const Instance& instance, double epsilon) {
  const fs::path path = instance.vnnlib_path;
  if (instance.recipe.empty()) return read_spec(path);
  Recipe recipe = Recipe::parse(instance.recipe, path);
  if (epsilon > 0) recipe.epsilon = epsilon;
  MadeSpec made = data_->spec_of(instance, recipe);
  return std::make_shared<const SpecPlan>(std::move(made.spec), path, targeting_, std::move(made.origin));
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
