#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "problem/data_listing.h"

// What a task needs beside its options. All throw InputError.
namespace harrow {

/// A file of that name in the model's folder, where its makers' tools save it; empty if there is none.
std::filesystem::path beside_model(const Plan& plan, const char* name);

/// What each token of a CTC model writes, by `--tokenizer`, `--classes` or a `vocab.json` beside the model.
/// None if there is no such file.
std::vector<std::string> ctc_tokens(const Plan& plan);

/// The task that the files prove, if the user has named none and no property. Else empty.
std::string proven_task(const Plan& plan, const OnnxFile& file, bool is_sound);

/// Stands for one set of tags, as SampleKey::label.
std::int64_t label_of_tags(std::span<const std::int64_t> tags);
/// Gives each sample such a label, in place of the row of flags that it names, for a model with `count` tags.
void number_tag_sets(Dataset& dataset, std::int64_t count);

}  // namespace harrow
