#include <filesystem>

#include "cli/arguments.h"
#include "options/option_table.h"
#include "options/resolve.h"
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

Syntax spec_syntax() {
  Syntax syntax{"spec",
                {"--model FILE --data PATH --epsilon E --to FOLDER [options]",
                 "--model FILE --range LOW,HIGH PROPERTY --to FOLDER [options]"},
                "Writes the specs that `harrow run` would make from the same options, as VNN-LIB files and "
                "an instance list.\n"
                "Under robustness, samples that the model already gets wrong are skipped.",
                "harrow spec --model net.onnx --data images --epsilon 2/255 --to specs",
                0,
                0,
                {{"to", "FOLDER", "where to write; it must not hold a list yet"}}};
  syntax.flags.push_back({"job", "FILE", "read options from an INI file"});
  return syntax;
}

class SpecFolder {
 public:
  SpecFolder(fs::path folder, const Options& options)
      : folder_(std::move(folder)), cache_(resolve(options)) {}

  /// Returns false, and writes nothing, for a sample that the model gets wrong.
  bool add(const Instance& row, size_t number) {
    const std::shared_ptr<const Query> query = cache_.query_of(row);
    if (query->spec().has_gaps)
      reject(row.vnnlib,
             "it has a missing number, which VNN-LIB cannot say; fill it in, or use `harrow run`");
    if (query->spec().formula.task || (query->origin() && query->origin()->sample_rate > 0))
      reject(row.vnnlib, "VNN-LIB cannot say {}; use `harrow run`",
             query->spec().formula.task ? "when this task is broken" : "that a sound has 16 bits");
    if (query->origin() && query->origin()->is_mistaken) return false;
    if (!oracle_) oracle_.emplace(cache_.read_model(row.models(), query->spec()));
    if (query->kept_class() != kNoLabel && oracle_->breaks_at(query->spec(), query->origin().value().point()))
      return false;
    const std::string name = fmt::format("vnnlib/{}.vnnlib", number);
    make_folders(folder_ / "vnnlib");
    std::string text = fmt::format("; Made by Harrow from {:?}: {}\n", row.vnnlib, row.recipe);
    for (size_t code = 0; const std::string& string : oracle_->model().strings)
      text += fmt::format("; String {} is {:?}\n", code++, string);
    Spec spec = query->spec();
    if (query->is_unbounded()) spec.formula.bounds = query->hull()->exact();
    replace_file(folder_ / name, text + write_vnnlib(spec));
    ModelFiles models = row.models();
    for (ModelFile& model : models)
      model.path = fs::path(".") / model.path.lexically_proximate(fs::weakly_canonical(folder_));
    list_ += fmt::format("{},{},{}\n", csv_text_cell(to_string(models)), name, kTimeout);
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
  const std::optional<Arguments> arguments = parse_arguments(spec_syntax(), words);
  if (!arguments) return kExitFinished;
  const Options options = arguments->resolve();
  const fs::path folder = arguments->flag("to", "");
  if (folder.empty() || options.model.empty())
    reject("harrow spec", "it needs --to and --model, with --data and --epsilon or with a property");
  validate(options, "spec");
  if (options.norm != "linf" || !options.smaller_epsilons.empty())
    reject("harrow spec", "a VNN-LIB file holds one box, so it needs --norm linf and one --epsilon");
  const fs::path list = folder / "instances.csv";
  if (std::error_code ignored; fs::exists(list, ignored))
    reject(list.string(), "this list exists already; choose another folder with --to");

  const Rows listed = rows_of(resolve(options));
  const std::vector<Instance>& rows = listed.instances;
  announce(listed);
  make_folders(folder);
  SpecFolder specs(folder, options);
  std::int64_t written = 0;
  std::int64_t failed = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    try {
      written += specs.add(rows[row], row + 1) ? 1 : 0;
    } catch (const InputError& fault) {
      console::error(fault.what());
      ++failed;
    }
  }
  publish_file(list, specs.list());
  fmt::print("Wrote {} and {}\n  {} skipped, which the model already gets wrong\n", count_of(written, "spec"),
             list.string(), count_of(std::ssize(rows) - written - failed, "sample"));
  return failed == 0 ? kExitFinished : kExitInput;
}

}  // namespace harrow::cli
