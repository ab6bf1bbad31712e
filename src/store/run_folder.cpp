#include "store/run_folder.h"

#include <fcntl.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <fstream>
#include <thread>

#include "support/error.h"
#include "support/machine.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// Where the file system has no locks, a run counts as alive while its status is younger than this.
constexpr std::chrono::seconds kFreshStatus{30};
/// Several times the pause between two writes of the status.
constexpr std::chrono::seconds kStatusPatience{5};

/// A file system locks a folder to add a name to it, so only so many ranks share one.
constexpr int kRanksInFolder = 64;
constexpr std::string_view kRanksFolder = ".ranks";

std::vector<fs::path> files_ending(const fs::path& folder, std::string_view ending) {
  std::vector<fs::path> files;
  std::error_code failed;
  for (fs::directory_iterator entry(folder, failed); !failed && entry != fs::directory_iterator();
       entry.increment(failed)) {
    if (entry->path().string().ends_with(ending)) files.push_back(entry->path());
  }
  if (failed && failed != std::errc::no_such_file_or_directory && failed != std::errc::not_a_directory) {
    throw MachineError(fmt::format("{}: cannot list: {}", folder.string(), failed.message()));
  }
  std::ranges::sort(files, {}, [](const fs::path& file) -> const std::string& { return file.native(); });
  return files;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

struct flock whole_file() {
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  return range;
}

}  // namespace

RunFolder RunFolder::create_under(const Path& parent) {
  make_folders(parent);
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  for (int twin = 1;; ++twin) {
    const Path path =
        parent / fmt::format("{:%Y%m%d-%H%M%S}{}", local, twin == 1 ? "" : fmt::format("-{}", twin));
    std::error_code failed;
    if (fs::create_directory(path, failed)) return RunFolder(path);
    if (failed)
      reject(path.string(), "cannot create this folder: {}; choose another with --out", failed.message());
  }
}

fs::path RunFolder::manifest_segment(std::int64_t attempt) const {
  return segments() / fmt::format("a{}-manifest.h5", attempt);
}

fs::path RunFolder::segment_folder(int rank) const {
  if (rank < kRanksInFolder) return segments();
  const int first = rank / kRanksInFolder * kRanksInFolder;
  return segments() / fmt::format("{}-{}{}", first, first + kRanksInFolder - 1, kRanksFolder);
}

fs::path RunFolder::segment(std::int64_t attempt, int rank, std::int64_t sequence) const {
  return segment_folder(rank) / fmt::format("a{}-r{}-{:06}.h5", attempt, rank, sequence);
}

fs::path RunFolder::checkpoint_segment(std::int64_t attempt, int rank, std::int64_t sequence) const {
  return segment_folder(rank) / fmt::format("a{}-r{}-{:06}-checkpoint.h5", attempt, rank, sequence);
}

bool RunFolder::is_checkpoint_segment(const Path& file) {
  return file.native().ends_with("-checkpoint.h5");
}

RunFolder::Writer RunFolder::writer_of(const Path& file) {
  const std::vector<std::string> parts = split(file.stem().string(), '-');
  Writer writer;
  if (parts.size() < 3 || !parts[1].starts_with('r')) return writer;
  std::from_chars(parts[1].data() + 1, parts[1].data() + parts[1].size(), writer.rank);
  std::from_chars(parts[2].data(), parts[2].data() + parts[2].size(), writer.sequence);
  return writer;
}

std::vector<fs::path> RunFolder::segment_files_ending(std::string_view ending) const {
  std::vector<Path> files;
  for (Path& entry : files_ending(segments(), "")) {
    if (entry.native().ends_with(kRanksFolder))
      std::ranges::move(files_ending(entry, ending), std::back_inserter(files));
    if (entry.native().ends_with(ending)) files.push_back(std::move(entry));
  }
  return files;
}

std::vector<fs::path> RunFolder::list_segments() const {
  return segment_files_ending(".h5");
}

void RunFolder::remove_empty_segment_folders() const {
  std::ranges::for_each(files_ending(segments(), kRanksFolder), discard_file);
  discard_file(segments());
}

bool RunFolder::holds_run() const {
  return !list_segments().empty() || is_there(store());  // in this order: a merge may be under way
}

void RunFolder::check_vacant() const {
  if (holds_run()) {
    reject(path_.string(), "this folder holds a run; choose another --out, or carry it on with --resume");
  }
  for (const Path& file :
       {checkpoint(), results(), summary(), findings(), targets(), curve(), job(), status()}) {
    if (is_there(file)) reject(file.string(), "a run would overwrite this file; choose another --out");
  }
}

void RunFolder::remove_unfinished() const {
  std::error_code ignored;
  for (const Path& file : segment_files_ending(kUnfinishedSuffix)) fs::remove(file, ignored);
  for (const Path& file : files_ending(path_, kUnfinishedSuffix)) {  // users' own files may lie here too
    for (const Path& own : {store(), checkpoint(), results(), summary(), findings(), targets(), curve(),
                            job(), profile(), status()}) {
      if (file.stem().stem() == own.filename()) fs::remove(file, ignored);
    }
  }
}

Descriptor RunFolder::lock() const {
  Descriptor file(::open(lock_file().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file) fail_to_create(lock_file(), errno);
  struct flock range = whole_file();
  const bool locked = ::fcntl(file.number(), F_OFD_SETLK, &range) == 0;
  if (locked ? is_written_elsewhere() : errno == EAGAIN || errno == EACCES || status_is_fresh()) {
    reject(path_.string(), "another harrow is writing to this folder; see `harrow status {}`",
           shell_word(path_.string()));
  }
  std::ofstream(lock_file()) << host_name() << '\n';
  return file;
}

bool RunFolder::has_writer() const {
  const Descriptor file(::open(lock_file().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return false;
  struct flock range = whole_file();
  if (::fcntl(file.number(), F_OFD_GETLK, &range) != 0) return status_is_fresh();
  return range.l_type != F_UNLCK || is_written_elsewhere();
}

/// Some file systems, such as Lustre with `localflock`, grant a lock for one host alone. A writer on another
/// shows by its status, which goes on changing.
bool RunFolder::is_written_elsewhere() const {
  std::string writer;
  std::getline(std::ifstream(lock_file()), writer);
  if (writer.empty() || writer == host_name() || !status_is_fresh()) return false;
  std::error_code gone;
  const fs::file_time_type first = fs::last_write_time(status(), gone);
  constexpr std::chrono::milliseconds kPause{100};
  for (std::chrono::milliseconds waited{0}; waited < kStatusPatience && !gone; waited += kPause) {
    std::this_thread::sleep_for(kPause);
    if (fs::last_write_time(status(), gone) != first && !gone) return true;
  }
  return false;
}

bool RunFolder::status_is_fresh() const {
  std::error_code missing;
  const fs::file_time_type written = fs::last_write_time(status(), missing);
  return !missing && fs::file_time_type::clock::now() - written < kFreshStatus;
}

}  // namespace harrow
