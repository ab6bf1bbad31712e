#pragma once

#include <filesystem>
#include <string>

#include "options/option_table.h"
#include "options/resolve.h"

namespace harrow {

/// Sets the options that the INI file names. Its paths are relative to its own folder. Throws InputError.
void read_job_file(const std::filesystem::path& file, Options& options,
                   const std::vector<Option>& table = option_table());
/// The same for the file's bytes.
void parse_job_file(std::string bytes, const std::filesystem::path& file, Options& options,
                    const std::vector<Option>& table = option_table());

/// A key of a sweep, and the values that it takes.
struct Axis {
  std::string key;
  std::vector<std::string> values;
};

/// A `[sweep NAME]` section. The name may be empty.
struct Study {
  std::string name;
  std::vector<Axis> axes;
  std::optional<std::int64_t> repeats;
};

/// As parse_job_file(), but the file may declare a sweep, whose sections are returned. Its paths become
/// absolute.
std::vector<Study> parse_sweep_file(std::string bytes, const std::filesystem::path& file, Options& options);

/// Sets `input` or an option of `table`. Unless it is the `first`, a value adds to the earlier ones.
void set_option(Options& options, const std::string& key, const std::string& value, bool first,
                const std::vector<Option>& table = option_table());

/// A job file that gives `options` again from any folder, but for `out` and `resume`.
std::string job_file_text(const Options& options, const std::vector<Option>& table = option_table());

/// For the options of the run in `folder`: replaces each file that is gone with one of its name nearby. See
/// InputLocator.
void follow_moved_files(Options& options, const std::filesystem::path& folder,
                        const std::vector<Option>& table);

/// Of a text that job_file_text() gave, only the `wanted` options; and only those that judge and rank
/// findings.
Options options_in(const std::string& job, const std::filesystem::path& file,
                   const std::vector<Option>& wanted);
Options rules_in(const std::string& job, const std::filesystem::path& file);
inline Plan plan_in(const std::string& job, const std::filesystem::path& file) {
  return resolve(rules_in(job, file));
}

}  // namespace harrow
