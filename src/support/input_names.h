#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace harrow {

/// A name in a folder, and what listing the folder tells of it with no further call.
struct FolderEntry {
  enum class Kind : std::uint8_t { kFile, kFolder, kUnknown };

  std::string name;
  /// A link is unknown, and on some file systems everything is.
  Kind kind = Kind::kUnknown;
};

/// In no order, and without `.` and `..`. Throws InputError.
std::vector<FolderEntry> list_folder(const std::filesystem::path& folder);

/// Does what identify_input() does, for many files, with a few calls for each folder and none for each file.
class InputNames {
 public:
  std::string identify(const std::filesystem::path& path);

 private:
  struct Folder {
    std::string identity;
    int lookups = 0;
    /// Empty until it has been asked for many.
    std::unordered_set<std::string> names;
  };

  std::unordered_map<std::string, Folder> folders_;
};

/// The folder as identify_input() writes it, with a slash at its end.
std::string identify_folder(const std::filesystem::path& folder);

}  // namespace harrow
