#pragma once

#include <array>
#include <string>
#include <vector>

#include "records/catalog.h"

namespace harrow {

/// See Result::status, and docs/store.md.
namespace status {
constexpr const char* kBroken = "broken";
constexpr const char* kSurvived = "survived";
constexpr const char* kUnsearched = "unsearched";
constexpr const char* kMisclassified = "misclassified";
constexpr const char* kNonfinite = "nonfinite";
constexpr const char* kEmpty = "empty";
constexpr const char* kError = "error";
constexpr std::array kAll = {kBroken, kSurvived, kUnsearched, kMisclassified, kNonfinite, kEmpty, kError};
}  // namespace status

/// For each row, the first passes that all ranks and attempts have given it together. An unbroken row with
/// less than one is unsearched.
std::vector<double> first_passes_of(const Catalog& run);

/// One result for each instance of a whole run, over all ranks and attempts.
std::vector<Result> results_of(const Catalog& run);

std::string results_csv(const std::vector<Result>& results);

}  // namespace harrow
