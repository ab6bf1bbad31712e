#pragma once

#include <latch>

#include "support/task.h"

namespace harrow::testing {

/// Keeps one helper of a pool from all other work while it lives.
class BusyHelper {
 public:
  explicit BusyHelper(ThreadPool& pool)
      : task_(pool, [this] {
          begun_.count_down();
          released_.wait();
          return true;
        }) {
    begun_.wait();
  }
  BusyHelper(const BusyHelper&) = delete;
  BusyHelper& operator=(const BusyHelper&) = delete;
  ~BusyHelper() { released_.count_down(); }

 private:
  std::latch begun_{1}, released_{1};
  Task<bool> task_;
};

}  // namespace harrow::testing
