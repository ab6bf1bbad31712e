#pragma once

#include "diff/triage/shrinker.h"
#include "records/contents.h"

// A failing case as a finding of the store, and back.
namespace harrow::diff {

/// What a finding says in words. It is stored as JSON.
struct Note {
  std::string backend;
  /// Its file, if it is an adapter.
  std::string adapter;
  std::string mode;
  std::string operators;
  std::string type;
  /// The attributes that it needs, and its inputs' shapes.
  std::string attributes;
  std::string shapes;
  std::string message;
  /// Where the fault was located, counted from 0, in a net of so many layers.
  std::int64_t layer = 0;
  std::int64_t layers = 0;
  /// See Gap.
  double l1 = 0, l2 = 0, linf = 0, largest = 0;
  // Early stores have none of the rest.
  Settings settings;
  /// The types that the answer's tensors should have.
  std::vector<std::string> answer_types;
  /// The run ended while it was being shrunk.
  bool unfinished = false;
};

/// The same for faults of one operator that may have one cause: a back end, a kind, a type, a message
/// without its numbers, and settings without their values.
std::string family_of(const FailingCase& failing);

/// Its id is the same for all cases of one group: those of a family that need the same attributes.
Finding finding_of(const FailingCase& failing, const BackendChoice& backend, const Verdict& verdict,
                   std::int64_t layers, bool unfinished);
std::uint64_t group_of(const FailingCase& failing, const BackendChoice& backend);

Tensor note_tensor(const Note& note);
/// These throw InputError if the finding is damaged.
Note note_of(const Finding& finding);
std::string text_detail(const Finding& finding, const std::string& name);
Net net_of(const Finding& finding);
Mode mode_of(const Note& note);
/// A shipped adapter is this installation's. It is not probed.
BackendChoice backend_of(const Note& note, int gpu);

/// `tensors` under the names `stem`, `stem1`, and so on.
std::vector<Tensor> numbered(std::vector<Tensor> tensors, const std::string& stem);
Tensor text_tensor(std::string name, std::string_view text);

}  // namespace harrow::diff
