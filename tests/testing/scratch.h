#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "harrow/error.h"

namespace harrow::testing {

/// A folder of one test's own, which goes with it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  /// Returns the file's path.
  std::filesystem::path write(const std::string& name,
                              std::string_view content) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::filesystem::path path_;
};

/// Matches a callable that throws an InputError whose text has `part` in it.
inline auto rejects_with(const std::string& part) {
  return ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(part));
}

}  // namespace harrow::testing
