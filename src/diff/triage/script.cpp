#include "diff/triage/script.h"

#include <algorithm>

#include "data/arrays.h"
#include "diff/backends/backend.h"
#include "diff/triage/record.h"
#include "diff/triage/torch_source.h"
#include "support/input_file.h"
#include "support/installation.h"
#include "support/json.h"
#include "support/output_file.h"

namespace harrow::diff {
namespace {

namespace fs = std::filesystem;

/// The details that are no arrays.
constexpr std::array kTexts = {"note", "model", "adapter", "calls"};

bool has_detail(const Finding& finding, const char* name) {
  return std::ranges::count(finding.details, name, &Tensor::name) > 0;
}

std::string reproducer(const char* name) {
  return read_input(python_packages() / "reproducers" / name);
}

/// The text of show.py for an adapter. A list of strings in JSON is one in Python too.
std::string adapter_script(const Settings& settings) {
  constexpr std::string_view kStart = "SETTINGS: list[str] = ";
  std::string script = reproducer("show_adapter.py");
  return script.replace(script.find(kStart) + kStart.size(), std::size("[]") - 1, json_line(settings));
}

/// Returns why it cannot, or else nothing.
std::string write_scripts(const Finding& finding, const fs::path& folder) {
  const Note note = note_of(finding);
  const BackendChoice backend = backend_of(note, -1);
  if (finding.kind == kLargest)
    return "the largest difference in a box is no fault; Y.npy and the next files hold both answers";
  if (backend.is_engine())
    return fmt::format("{} is Harrow's own engine, which no script can call; use `harrow replay`",
                       note.backend);
  if (!backend.adapter.empty()) {
    const bool is_stored = has_detail(finding, "adapter");
    if (!is_stored && !fs::exists(backend.adapter))
      return fmt::format("{} is gone, and the store is too old to have a copy; put it back and export again",
                         backend.adapter.string());
    replace_file(folder / "adapter.py",
                 is_stored ? text_detail(finding, "adapter") : read_input(backend.adapter));
    if (has_detail(finding, "calls")) replace_file(folder / "network.py", text_detail(finding, "calls"));
    replace_file(folder / "compilation.py",
                 read_input(python_packages() / "harrow_analysis/adapters/compilation.py"));
    replace_file(folder / "show.py", adapter_script(note.settings));
  } else if (needs_torch_module(note.backend)) {
    const Net net = net_of(finding);
    const std::optional<std::string> calls = torch_source(net);
    if (!calls) return "the reference cannot tell the shapes that PyTorch's calls need; use `harrow replay`";
    for (const Tensor& constant : numbered(net.constants, "constant"))
      replace_file(folder / (constant.name + ".npy"), encode_array(constant));
    replace_file(folder / "network.py", *calls);
    replace_file(folder / "show.py", reproducer("show_torch.py"));
  } else {
    replace_file(folder / "show.py", reproducer("show_ort.py"));
  }
  replace_file(folder / "finding.py", reproducer("finding.py"));
  return "";
}

}  // namespace

std::string export_finding(const Finding& finding, const fs::path& folder) {
  make_folders(folder);
  for (const std::vector<Tensor>* tensors : {&finding.inputs, &finding.outputs, &finding.details}) {
    for (const Tensor& tensor : *tensors) {
      if (std::ranges::count(kTexts, tensor.name) == 0)
        replace_file(folder / (fs::path(tensor.name).filename() += ".npy"), encode_array(tensor));
    }
  }
  replace_file(folder / "model.onnx", text_detail(finding, "model"));
  std::string obstacle = write_scripts(finding, folder);
  nlohmann::json described = parse_json(text_detail(finding, "note"));
  described["kind"] = finding.kind;
  if (!obstacle.empty()) described["why_no_script"] = obstacle;
  replace_file(folder / "note.json", json_text(described));
  return obstacle;
}

}  // namespace harrow::diff
