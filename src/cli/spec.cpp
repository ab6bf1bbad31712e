#include <filesystem>

#include "cli/arguments.h"
#include "options/option_table.h"
#include "problem/data_rows.h"
#include "problem/input_cache.h"
#include "problem/oracle.h"
#include "spec/writer.h"
#include "support/console.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

namespace fs = std::filesystem;

/// A list needs one, though Harrow ignores it.
constexpr int kTimeout = 60;

Syntax syntax() {
  Syntax syntax{
      "spec",
      {"--model FILE --data PATH --epsilon E --to FOLDER [options]"},
      "Writes the robustness specs that `harrow run` would make from the same options, as VNN-LIB 1.0 files\n"
      "and an instance list. Samples that the model already gets wrong are skipped.",
      "harrow spec --model net.onnx --data images --epsilon 2/255 --to specs",
      0,
      0,
      {{"to", "FOLDER", "where to write; it must not hold a list yet"}}};
  for (const Option& option : data_options()) syntax.flags.push_back(flag_of_option(option.name));
  return syntax;
}

class SpecFolder {
 public:
  explicit SpecFolder(fs::path folder) : folder_(std::move(folder)) {}

  /// Returns false, and writes nothing, for a sample that the model gets wrong.
  bool add(const Instance& row, size_t number) {
    const std::shared_ptr<const SpecPlan> plan = cache_.spec_of(row);
    if (!oracle_) oracle_.emplace(cache_.read_model(row.models(), plan->spec()));
    if (oracle_->breaks_at(plan->spec(), plan->origin().value().sample)) return false;
    const std::string name = fmt::format("vnnlib/{}.vnnlib", number);
    make_folders(folder_ / "vnnlib");
    replace_file(folder_ / name, fmt::format("; Made by Harrow from {:?}: {}\n", row.vnnlib, row.recipe) +
                                     write_vnnlib(plan->spec()));
    const fs::path model =
        fs::path(".") / fs::path(row.onnx_path).lexically_proximate(fs::weakly_canonical(folder_));
    list_ += fmt::format("{},{},{}\n", csv_text_cell(model.string()), name, kTimeout);
    return true;
  }

  [[nodiscard]] const std::string& list() const { return list_; }

 private:
  fs::path folder_;
  InputCache cache_;
  std::optional<Oracle> oracle_;
  std::string list_;
};

}  // namespace

int spec_command(const Words& words) {
  const std::optional<Arguments> arguments = parse_arguments(syntax(), words);
  if (!arguments) return kExitFinished;
  Options options;
  arguments->apply_to(options);
  const fs::path folder = arguments->flag("to", "");
  if (folder.empty() || options.data.empty())
    reject("harrow spec", "it needs --model, --data, --epsilon and --to");
  validate(options);
  if (options.norm != "linf" || !options.smaller_epsilons.empty())
    reject("harrow spec", "a VNN-LIB file holds one box, so it needs --norm linf and one --epsilon");
  const fs::path list = folder / "instances.csv";
  if (std::error_code ignored; fs::exists(list, ignored))
    reject(list.string(), "this list exists already; choose another folder with --to");

  const std::vector<Instance> rows = rows_from_data(options);
  make_folders(folder);
  SpecFolder specs(folder);
  std::int64_t written = 0;
  std::int64_t failed = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    try {
      written += specs.add(rows[row], row + 1) ? 1 : 0;
    } catch (const InputError& fault) {
      console::line(fault.what());
      ++failed;
    }
  }
  publish_file(list, specs.list());
  fmt::print("Wrote {} and {}\n  {} skipped, which the model already gets wrong\n", count_of(written, "spec"),
             list.string(), count_of(std::ssize(rows) - written - failed, "sample"));
  return failed == 0 ? kExitFinished : kExitInput;
}

}  // namespace harrow::cli
