#pragma once

#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "data/array_file.h"
#include "data/table_layout.h"
#include "problem/spec_maker.h"
#include "spec/instances.h"

namespace harrow {

class InputCache;

/// Makes the specs of rows that have a recipe. It holds on to the last file of samples and the last model, as
/// rows share those. Thread-safe.
class DataReader {
 public:
  explicit DataReader(InputCache& files) : files_(files) {}

  /// Throws InputError.
  MadeSpec spec_of(const Instance& instance, const Recipe& recipe);

 private:
  /// What was last made, or the fault in making it, so that a large file is not read again for each of its
  /// rows.
  template <typename T>
  class Latest {
   public:
    std::shared_ptr<T> get(const std::string& key, const std::function<std::shared_ptr<T>()>& make) {
      const std::scoped_lock lock(mutex_);
      if (key_ != key) {
        key_ = key;
        fault_ = nullptr;
        try {
          value_ = make();
        } catch (...) {
          fault_ = std::current_exception();
        }
      }
      if (fault_) std::rethrow_exception(fault_);
      return value_;
    }

   private:
    std::mutex mutex_;
    std::string key_;
    std::shared_ptr<T> value_;
    std::exception_ptr fault_;
  };

  struct OpenTable {
    CsvTable table;
    TableLayout layout;
    Columns columns;
  };

  std::shared_ptr<const ReferenceModel> model_of(const Instance& instance, const Recipe& recipe,
                                                 std::int64_t inputs);
  std::vector<double> sample_of(const Instance& instance, const Recipe& recipe);
  MadeSpec spec_from_table(const Instance& instance, const Recipe& recipe);

  InputCache& files_;
  Latest<ArrayFile> arrays_;
  Latest<const OpenTable> table_;
  Latest<const ReferenceModel> model_;
};

}  // namespace harrow
