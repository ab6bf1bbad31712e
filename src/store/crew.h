#pragma once

#include <functional>
#include <string>
#include <vector>

namespace harrow {

/// The processes that write one file together. As it stands, it is one process alone; a job's ranks override
/// it. All members make the same calls, as with Cluster's methods of the same names.
class Crew {
 public:
  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  virtual ~Crew() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }
  [[nodiscard]] bool is_root() const { return rank() == 0; }

  virtual void together(const std::function<void()>& step) { step(); }
  virtual std::vector<std::string> collect(const std::string& text) { return {text}; }
  virtual std::string scatter(const std::vector<std::string>& texts) { return texts.at(0); }

  /// A step in which the others wait for rank 0.
  void on_root(const std::function<void()>& step) {
    together([&] {
      if (is_root()) step();
    });
  }
};

}  // namespace harrow
