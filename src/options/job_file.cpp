#include "options/job_file.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "options/ini.h"
#include "options/option_table.h"
#include "options/option_values.h"
#include "spec/instances.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/input_locator.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

class JobReader {
 public:
  /// Without `studies`, a sweep is an error.
  JobReader(fs::path folder, Options& options, const std::vector<Option>& table, std::vector<Study>* studies)
      : folder_(std::move(folder)), options_(options), table_(table), studies_(studies) {}

  void read(std::string bytes, const fs::path& file) {
    std::istringstream lines(decode_text(std::move(bytes), file));
    size_t number = 0;
    for (std::string line; std::getline(lines, line);) {
      ++number;
      try {
        read_line(trim(line));
      } catch (const InputError& fault) {
        reject(at_line(file.string(), number), "{}", fault.what());
      }
    }
    if (!networks_.empty())
      put_model_first(options_.inputs, resolve_models(folder_, models_of_networks(networks_)));
  }

 private:
  /// Throws InputError with the cause alone.
  void read_line(std::string_view line) {
    if (line.empty() || ini::starts_comment(line)) return;
    if (line.starts_with('[')) return enter(lowercase(ini::read_value(line)));
    const size_t equals = line.find_first_of("=:");
    if (equals == std::string_view::npos)
      throw InputError(fmt::format("expected KEY = VALUE, found {}", excerpt(line)));
    std::string key = lowercase(trim(line.substr(0, equals)));
    std::ranges::replace(key, '_', '-');
    const std::string_view text = line.substr(equals + 1);
    if (study_ != nullptr) return vary(key, ini::read_alternatives(text));
    if (key == "network") return networks_.push_back(ini::read_value(text));
    const bool first = seen_.insert(key).second;
    set_option(options_, key, checked(key, ini::read_value(text), first), first, table_);
  }

  void enter(const std::string& header) {
    study_ = nullptr;
    const std::string_view inside = header.ends_with(']') ? trim({&header[1], header.size() - 2}) : "";
    if (inside == "run") return;
    constexpr std::string_view kSweep = "sweep";
    if (inside.substr(0, inside.find_first_of(" \t")) != kSweep)
      throw InputError(
          fmt::format("unknown section {}; expected [run], [sweep] or [sweep NAME]", excerpt(header)));
    if (studies_ == nullptr) throw InputError("this file declares a sweep; run it with `harrow sweep`");
    const std::string name(trim(inside.substr(kSweep.size())));
    if (std::ranges::count(*studies_, name, &Study::name) > 0)
      throw InputError(
          fmt::format("{} comes a second time; join the two, or name them apart", excerpt(header)));
    study_ = &studies_->emplace_back(name);
  }

  void vary(const std::string& key, std::vector<std::string> values) {
    if (key == "out" || key == "resume")
      throw InputError(fmt::format("{} cannot vary; move it above the sweep", key));
    if (key == "repeats") {
      if (study_->repeats || values.size() > 1) throw InputError("repeats takes one number, once");
      study_->repeats = option_values::whole_number(limits::kSweepRuns)(values[0]);
      return;
    }
    const bool first = std::ranges::count(study_->axes, key, &Axis::key) == 0;
    for (std::string& value : values) {
      value = checked(key, value, first);
      Options trial;
      try {
        set_option(trial, key, value, /*first=*/true);
      } catch (const InputError& fault) {
        if (value.find_first_of(", ") == std::string::npos) throw;
        throw InputError(fmt::format("{}; put | between the values to try", fault.what()));
      }
    }
    study_->axes.push_back({key, std::move(values)});
  }

  /// `value`, with a path made relative to the current folder.
  [[nodiscard]] std::string checked(const std::string& key, const std::string& value, bool first) const {
    if (value.empty()) throw InputError(fmt::format("{} has no value", excerpt(key)));
    if (value.find(kNextValue) != std::string::npos)
      throw InputError("this line has a zero byte; save the file again, as UTF-8");
    if (key == "input") return is_model_list(value) ? resolve_models(folder_, value) : resolve(value);
    if (key == "repeats") throw InputError("repeats belongs under a [sweep] line");
    const auto option = std::ranges::find(table_, key, &Option::name);
    if (option == table_.end())
      throw InputError(
          fmt::format("unknown key {}; the keys are `input` and the flags in --help", excerpt(key)));
    if (!first && !option->repeats) throw InputError(fmt::format("{} is set a second time; keep one", key));
    return option->is_path() && !(option->takes_auto && value == "auto") ? resolve(value).string() : value;
  }

  [[nodiscard]] fs::path resolve(std::string value) const {
    std::error_code ignored;
    if (!fs::exists(locate_input(folder_ / value), ignored))
      std::ranges::replace(value, '\\', '/');  // from Windows
    return folder_ / value;
  }

  fs::path folder_;
  Options& options_;
  const std::vector<Option>& table_;
  std::vector<Study>* studies_;
  Study* study_ = nullptr;  // the section being read
  std::set<std::string> seen_;
  std::vector<std::string> networks_;
};

}  // namespace

void set_option(Options& options, const std::string& key, const std::string& value, bool first,
                const std::vector<Option>& table) {
  if (key == "input") {
    if (first) options.inputs.clear();
    options.inputs.emplace_back(value);
    return;
  }
  const Option& option = *std::ranges::find(table, key, &Option::name);
  try {
    option.parse(options, first ? value : option.print(options) + kNextValue + value);
  } catch (const InputError& fault) {
    reject(key, "{}{}", fault.what(),
           value.find('|') == std::string::npos ? "" : "; several values belong under a [sweep] line");
  }
}

void read_job_file(const fs::path& file, Options& options, const std::vector<Option>& table) {
  parse_job_file(read_input(file), file, options, table);
}

void parse_job_file(std::string bytes, const fs::path& file, Options& options,
                    const std::vector<Option>& table) {
  JobReader(file.parent_path(), options, table, nullptr).read(std::move(bytes), file);
}

std::vector<Study> parse_sweep_file(std::string bytes, const fs::path& file, Options& options) {
  std::vector<Study> studies;
  JobReader(identify_input(file).parent_path(), options, option_table(), &studies)
      .read(std::move(bytes), file);
  return studies;
}

void follow_moved_files(Options& options, const fs::path& folder, const std::vector<Option>& table) {
  InputLocator locator({folder});
  for (fs::path& input : options.inputs) {
    ModelFiles files = parse_model_files(input.native()).value_or(ModelFiles{{"", input}});
    for (ModelFile& file : files) file.path = locator.find(file.path);
    input = to_string(files);
  }
  for (const Option& option : table) {
    if (!option.is_path() || !option.print) continue;
    std::vector<std::string> files = values_of(option.print(options));
    for (std::string& file : files) {
      if (fs::path(file).is_absolute()) file = locator.find(file);
    }
    option.parse(options, text_of(files));
  }
}

Options options_in(const std::string& job, const fs::path& file, const std::vector<Option>& wanted) {
  std::string kept;
  std::istringstream lines(job);
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::count(wanted, line.substr(0, line.find(" = ")), &Option::name) > 0) kept += line + '\n';
  }
  Options options;
  parse_job_file(kept, file, options);
  return options;
}

Options rules_in(const std::string& job, const fs::path& file) {
  return options_in(job, file, options_with(Option::kBinds | Option::kRanks));
}

std::string job_file_text(const Options& options, const std::vector<Option>& table) {
  std::string text;
  for (const fs::path& input : options.inputs)
    text += fmt::format(
        "input = {}\n",
        ini::write_value(is_model_list(input.native()) ? resolve_models({}, input) : fs::absolute(input)));
  for (const Option& option : table) {
    if (!option.print || (option.has(Option::kSparse) && options.data.empty() && !option.is_set(options)))
      continue;
    for (const std::string& value : values_of(option.print(options)))
      text += fmt::format("{} = {}\n", option.name, ini::write_value(value));
  }
  return text;
}

}  // namespace harrow
