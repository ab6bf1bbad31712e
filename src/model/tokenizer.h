#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/json.h"
#include "support/process.h"

namespace harrow {

/// A text as its model takes it.
struct Tokens {
  std::vector<std::int64_t> ids, types;

  /// By token: the character at which it begins, or -1 for one that the tokenizer has added.
  std::vector<std::int64_t> starts;
};

/// A `tokenizer.json`, run by Hugging Face's library. That has no interface for C, so it has a Python process
/// of its own. Thread-safe. Its methods throw InputError, or MachineError if the process fails.
class Tokenizer {
 public:
  struct Facts {
    /// The token that it pads with, and up to how many it does so; 0 if it leaves that open.
    std::int64_t padding = 0, length = 0;
    bool pads_left = false;
    /// Rising.
    std::vector<std::int64_t> special;
  };

  Tokenizer(const std::string& description, std::string file);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const Facts& facts() const { return facts_; }

  /// Those of `ids` that stand for no text, such as a separator.
  [[nodiscard]] std::vector<std::int64_t> special_among(std::vector<std::int64_t> ids) const;

  /// Each is cut to the `most` tokens; with 0, only as the file says.
  [[nodiscard]] std::vector<Tokens> encode(std::span<const std::u32string> texts, std::int64_t most) const;
  /// The ids of parts of a text, with no token added.
  [[nodiscard]] std::vector<std::vector<std::int64_t>> pieces(std::span<const std::u32string> parts) const;

 private:
  [[nodiscard]] nlohmann::json ask(const nlohmann::json& request) const;

  std::string file_;
  std::optional<Process> process_;
  std::shared_ptr<std::FILE> replies_;
  mutable std::mutex mutex_;
  Facts facts_;
};

}  // namespace harrow
