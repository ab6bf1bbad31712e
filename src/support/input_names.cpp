#include "support/input_names.h"

#include <dirent.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "support/error.h"
#include "support/input_file.h"

namespace harrow {

std::vector<FolderEntry> list_folder(const std::filesystem::path& folder) {
  using enum FolderEntry::Kind;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(folder.c_str()), ::closedir);
  std::vector<FolderEntry> entries;
  while (stream) {
    errno = 0;
    const dirent* entry = ::readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): the stream is private
    if (entry == nullptr) break;
    const std::string_view name = static_cast<const char*>(entry->d_name);
    const bool is_open = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
    if (name != "." && name != "..")
      entries.push_back({std::string(name), is_open ? kUnknown : entry->d_type == DT_DIR ? kFolder : kFile});
  }
  if (errno != 0) reject(folder.string(), "cannot read: {}", std::generic_category().message(errno));
  return entries;
}

std::string identify_folder(const std::filesystem::path& folder) {
  return identify_input(folder / ".").parent_path() / "";
}

std::string InputNames::identify(const std::filesystem::path& path) {
  constexpr int kLookupsPerListing = 16;
  const std::string name = path.filename();
  const std::string place = path.native().substr(0, path.native().size() - name.size());
  Folder& folder = folders_[place];
  if (folder.lookups == 0) folder.identity = identify_folder(place);
  if (++folder.lookups == kLookupsPerListing) {
    try {
      for (FolderEntry& entry : list_folder(folder.identity)) folder.names.insert(std::move(entry.name));
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): each file is then looked for
    }
  }
  const std::string other = name.ends_with(".gz") ? name.substr(0, name.size() - 3) : name + ".gz";
  const bool has_own = folder.names.contains(name);
  if (has_own != folder.names.contains(other)) return folder.identity + (has_own ? name : other);
  return folder.identity + locate_input(path).filename().native();
}

}  // namespace harrow
