#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "fuzz/spec_plan.h"
#include "model/model.h"

namespace harrow {

/// Reads models and specs, and remembers each file's hash. Thread-safe. Its methods throw InputError, also
/// for a file that is not what it was when first read.
class Library {
 public:
  /// `known` has the hashes that some files must have, by path.
  explicit Library(std::map<std::string, std::string> known = {}) : hashes_(std::move(known)) {}

  std::shared_ptr<const Model> read_model(const std::filesystem::path& path);

  /// A spec that is still in use is not read again.
  std::shared_ptr<const SpecPlan> read_spec(const std::filesystem::path& path);

  /// Of a file that has been read.
  [[nodiscard]] std::string hash_of(const std::filesystem::path& path) const;

 private:
  std::string read(const std::filesystem::path& path);

  mutable std::mutex mutex_;
  std::map<std::string, std::string> hashes_;
  std::map<std::string, std::weak_ptr<const SpecPlan>> specs_;
};

}  // namespace harrow
