#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// What `harrow diagnose` finds. docs/findings.md gives the tests and their thresholds.
namespace harrow {

/// Told how far the work has come before each step; returns false to stop it.
using GoOn = std::function<bool(const std::string& state)>;

/// What removing something does to some failures.
struct Effect {
  /// The share of them that go.
  double gone = 0;
  /// The mean share of the margin's rise from the original that is lost.
  double lost = 0;
};

/// A suspected cause of a failure mode, and its test against a control of equal size.
struct Suspect {
  /// `region`, `band` or `neurons`.
  std::string kind;
  std::string name;
  Effect removed;
  Effect control;
  bool confirmed = false;
};

struct ClassPair {
  std::int64_t source = 0;
  std::int64_t target = 0;
  std::int64_t findings = 0;
};

/// Findings with one outcome, which they reach in a like way.
struct Mode {
  std::string outcome;
  std::int64_t findings = 0;
  /// Some of their rows, and the most frequent pairs first.
  std::vector<std::int64_t> rows;
  std::vector<ClassPair> pairs;
  std::vector<Suspect> suspects;
};

/// Whether a weakness of the model lies behind its failures.
struct Weakness {
  static constexpr const char* kSupported = "supported";
  static constexpr const char* kUnsupported = "not supported";
  static constexpr const char* kUnmeasured = "not measured";

  /// `shortcut`, `imbalance` or `overfitting`.
  std::string kind;
  std::string verdict;
  std::string evidence;
  /// If it is supported: the classes that it concerns; and of a shortcut, its first row and column, and how
  /// many.
  std::vector<std::int64_t> classes;
  std::vector<std::int64_t> patch;
};

struct Diagnosis {
  std::string model;
  /// Those that were examined. Past the largest modes, they are in none.
  std::int64_t findings = 0;
  std::vector<Mode> modes;
  std::vector<Weakness> weaknesses;
};

/// The text of diagnosis.json.
std::string diagnoses_json(const std::vector<Diagnosis>& diagnoses);

}  // namespace harrow
