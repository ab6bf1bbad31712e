#include "diff/triage/record.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "diff/net_file.h"
#include "diff/triage/torch_source.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/json.h"
#include "support/overloaded.h"

namespace harrow::diff {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, backend, adapter, mode, operators, type, attributes, shapes, message,
                                   layer, layers, l1, l2, linf, largest, settings, answer_types, unfinished)

namespace {

constexpr size_t kLongestMessage = 600;

/// One line, without the folders of source files.
std::string tidied(const std::string& message) {
  static const std::regex folders(R"((/[\w.+-]+)+/)");
  static const std::regex spaces(R"(\s+)");
  return std::regex_replace(std::regex_replace(message.substr(0, 4 * kLongestMessage), folders, ""), spaces,
                            " ")
      .substr(0, kLongestMessage);
}

/// Without numbers, lists and quoted names.
std::string gist_of(const std::string& message) {
  static const std::regex particulars(R"([\[{][^\]}]*[\]}]|'[^']*'|"[^"]*"|\w*\d\w*|[^A-Za-z])");
  return std::regex_replace(tidied(message), particulars, "");
}

std::string attributes_of(const Net& net, bool with_values) {
  std::vector<std::string> parts;
  for (const Layer& layer : net.layers) {
    for (const auto& [name, attribute] : layer.attributes) {
      const std::string value =
          std::visit(Overloaded{[](const Tensor&) { return std::string("..."); },
                                [](const auto& plain) { return fmt::format("{}", plain); }},
                     attribute);
      parts.push_back(with_values ? fmt::format("{}={}", name, value) : name);
    }
  }
  return fmt::to_string(fmt::join(parts, " "));
}

}  // namespace

std::string family_of(const FailingCase& failing) {
  const Fault& fault = failing.fault;
  if (fault.message == kNarrowed) return fault.message;
  std::set<std::string> settings;
  for (const std::string& setting : fault.settings)
    settings.insert(" " + setting.substr(0, setting.find('=')));
  // A pass that stumbles says the same of whatever operators and types it meets.
  if (fault.kind == kind::kRefusal && !settings.empty())
    return fmt::format("{} {}{}", fault.kind, gist_of(fault.message), fmt::join(settings, ""));
  return fmt::format("{} {} {} {} {}{}", fault.kind,
                     fault.kind == kind::kGradient ? kModeNames.at(static_cast<size_t>(failing.mode)) : "",
                     failing.net.operators(), to_string(failing.net.type()), gist_of(fault.message),
                     fmt::join(settings, ""));
}

std::uint64_t group_of(const FailingCase& failing, const BackendChoice& backend) {
  // Where a message or the values tell the cause, attributes would only split a group.
  const bool by_attributes = failing.fault.kind == kind::kWrong || failing.fault.kind == kind::kGradient;
  const std::string key = fmt::format("{} {} {}", backend.name, family_of(failing),
                                      by_attributes ? attributes_of(failing.net, false) : "");
  return std::max<std::uint64_t>(hash_bytes(std::as_bytes(std::span(key))), 1);
}

Finding finding_of(const FailingCase& failing, const BackendChoice& backend, const Verdict& verdict,
                   std::int64_t layers, bool unfinished) {
  const auto& [net, mode, fault, layer] = failing;
  std::vector<std::string> shapes;
  shapes.reserve(net.inputs.size());
  for (const Tensor& input : net.inputs) shapes.push_back(to_string(input.shape));
  std::vector<std::string> types;
  if (verdict.expectation) {
    for (const Value& value : verdict.expectation->answer) types.emplace_back(to_string(value.type));
  }
  const Note note{backend.name,
                  backend.adapter,
                  kModeNames.at(static_cast<size_t>(mode)),
                  net.operators(),
                  to_string(net.type()),
                  attributes_of(net, true),
                  fmt::to_string(fmt::join(shapes, " ")),
                  tidied(fault.message),
                  static_cast<std::int64_t>(layer),
                  layers,
                  fault.gap.l1,
                  fault.gap.l2,
                  fault.gap.linf,
                  std::min(fault.gap.largest, 1e308),
                  fault.settings,
                  types,
                  unfinished};
  Finding finding{.id = group_of(failing, backend),
                  .kind = std::string(fault.kind),
                  .inputs = numbered(net.inputs, "X"),
                  .outputs = numbered(fault.answer, "Y"),
                  .margin = fault.gap.linf};
  finding.details = {note_tensor(note),
                     text_tensor("model", write_net(net, verdict.expectation ? verdict.expectation->outputs
                                                                             : std::vector<Tensor>()))};
  if (!backend.adapter.empty()) finding.details.push_back(text_tensor("adapter", backend.source));
  if (backend.takes_calls) finding.details.push_back(text_tensor("calls", torch_source(net).value()));
  if (!verdict.expectation) return finding;
  std::vector<Tensor> expected;
  std::vector<Tensor> tolerances;
  for (const Value& value : verdict.expectation->answer) {
    expected.push_back(make_tensor("", ElementType::kFloat64, value.shape, value.at));
    std::vector<double> own(value.at.size());
    for (size_t i = 0; i < own.size(); ++i) own[i] = tolerance_of(value, i);
    tolerances.push_back(make_tensor("", ElementType::kFloat64, value.shape, own));
  }
  for (const std::vector<Tensor>& more : {numbered(expected, "expected"), numbered(tolerances, "tolerance"),
                                          numbered(verdict.expectation->directions, "direction")})
    finding.details.insert(finding.details.end(), more.begin(), more.end());
  return finding;
}

Tensor note_tensor(const Note& note) {
  return text_tensor("note", json_text(note));
}

Note note_of(const Finding& finding) {
  try {
    nlohmann::json note = parse_json(text_detail(finding, "note"));
    for (const char* list : {"settings", "answer_types"}) note.emplace(list, nlohmann::json::array());
    note.emplace("unfinished", false);
    return note;
  } catch (const nlohmann::json::exception&) {
    reject(fmt::format("finding {}", finding.id), "its note is damaged");
  }
}

std::string text_detail(const Finding& finding, const std::string& name) {
  const auto found = std::ranges::find(finding.details, name, &Tensor::name);
  if (found == finding.details.end()) reject(fmt::format("finding {}", finding.id), "it has no {}", name);
  return {reinterpret_cast<const char*>(found->bytes.data()), found->bytes.size()};
}

Net net_of(const Finding& finding) {
  return read_net(text_detail(finding, "model"), finding.inputs, fmt::format("finding {}", finding.id));
}

Mode mode_of(const Note& note) {
  return static_cast<Mode>((std::ranges::find(kModeNames, note.mode) - kModeNames.begin()) %
                           kModeNames.size());
}

BackendChoice backend_of(const Note& note, int gpu) {
  const BackendChoice stored{note.backend, note.adapter, gpu};
  return stored.shipped() != nullptr ? backend_named(note.backend, gpu) : stored;
}

std::vector<Tensor> numbered(std::vector<Tensor> tensors, const std::string& stem) {
  for (size_t i = 0; i < tensors.size(); ++i) tensors[i].name = i == 0 ? stem : stem + std::to_string(i);
  return tensors;
}

Tensor text_tensor(std::string name, std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {std::move(name), ElementType::kUint8, {std::ssize(bytes)}, {bytes.begin(), bytes.end()}};
}

}  // namespace harrow::diff
