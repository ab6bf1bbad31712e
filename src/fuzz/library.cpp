#include "fuzz/library.h"

#include "spec/vnnlib.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {

std::shared_ptr<const Model> Library::read_model(const std::filesystem::path& path) {
  return std::make_shared<const Model>(parse_model(read(path), path));
}

std::shared_ptr<const SpecPlan> Library::read_spec(const std::filesystem::path& path) {
  {
    const std::scoped_lock lock(mutex_);
    if (auto plan = specs_[path].lock()) return plan;
  }
  auto plan = std::make_shared<const SpecPlan>(parse_vnnlib(decode_text(read(path)), path), path);
  const std::scoped_lock lock(mutex_);
  specs_[path] = plan;
  return plan;
}

std::string Library::hash_of(const std::filesystem::path& path) const {
  const std::scoped_lock lock(mutex_);
  return hashes_.at(path);
}

std::string Library::read(const std::filesystem::path& path) {
  std::string content = read_input(path);
  const std::string hash = content_hash(content);
  const std::scoped_lock lock(mutex_);
  if (hashes_.try_emplace(path, hash).first->second != hash) {
    reject(path.string(),
           "this file has changed since the run first read it; restore it, or start a new run");
  }
  return content;
}

}  // namespace harrow
