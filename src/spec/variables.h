#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "spec/lexer.h"
#include "spec/spec.h"

namespace harrow {

/// The variables that a spec has declared so far, in either version of VNN-LIB. Faults are the lexer's.
class Variables {
 public:
  explicit Variables(Lexer& lexer) : lexer_(lexer) {}

  /// Read the rest of a `declare-const` or `declare-fun`, and of a `declare-network` with its last bracket.
  void declare_number(bool as_function);
  void declare_network();

  struct Use {
    Symbol symbol;
    /// float64 for `real`, and in VNN-LIB 1.0.
    ElementType type = ElementType::kFloat64;
  };
  /// The variable whose name has just been taken from `text`. Takes its indices, if it has any.
  Use use(std::string_view name, Lexer& text);

  void note_whole(const Symbol& variable) {
    whole_[variable.kind == Symbol::Kind::kOutput ? 1 : 0].insert(variable.index);
  }
  /// If `word` is an input, `name` becomes its own.
  void note_alias(const std::string& name, const std::string& word);

  /// Checks that the declarations are complete, and moves them into `spec`, which has its formula.
  void finish(Spec& spec) &&;

 private:
  struct Place {
    Symbol::Kind kind;
    std::uint32_t first;
    Declaration declaration;
    bool is_used = false;
  };

  void declare_indexed(const std::string& name, bool whole);
  /// Numbers the indexed names in row-major order, once all are known.
  void number_indexed();
  void declare_relation(NetworkDeclaration& network, bool equal);
  void declare_tensor(NetworkDeclaration& network, std::string_view part);
  std::string take_name();
  Declaration read_tensor();
  void place(const Declaration& tensor, Symbol::Kind kind);
  /// An input that no assertion names keeps its initializer, and so is no variable.
  void drop_unused_inputs(Spec& spec);
  [[nodiscard]] Use typed(const Symbol& symbol) const;

  Lexer& lexer_;
  std::vector<bool> numbered_inputs_, numbered_outputs_;  // which X_i and Y_i are declared
  /// The other names of VNN-LIB 1.0, such as `X_0-3-2`, `x3` or `scores_4`, by whether they are outputs and
  /// their indices.
  std::map<std::pair<bool, Shape>, std::string> indexed_;
  std::set<std::string> whole_indexed_;
  std::array<std::set<std::uint32_t>, 2> whole_;  // inputs, and outputs
  std::map<std::uint32_t, std::string> input_names_;
  std::map<std::string, Symbol, std::less<>> indexed_symbols_;
  std::string output_name_;
  std::vector<NetworkDeclaration> networks_;
  std::map<std::string, Place, std::less<>> tensors_;
  std::uint32_t inputs_ = 0, outputs_ = 0;
  Shape indices_;
};

/// Reads a name of VNN-LIB 1.0, such as `X_12` or `Y_3`.
std::optional<Symbol> parse_numbered_variable(std::string_view name);

/// As the spec declares it, such as `Y_3` or `A[0,3]`.
std::string declared_name(const Spec& spec, bool output, std::uint32_t index);
/// The same, unless it has a name of its own.
std::string variable_name(const Spec& spec, bool output, std::uint32_t index);

}  // namespace harrow
