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
  auto model = std::make_shared<Model>(
      bind_model(spec, files, wiring_, [this](const fs::path& path) { return read_onnx(path); }, like));
  model->run_seconds = run_seconds_;
  return model;
}

std::shared_ptr<const Model> InputCache::read_model(const fs::path& path) {
  return std::make_shared<const Model>(std::vector{plain_network(read_onnx(path), 0, 0, wiring_)});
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
