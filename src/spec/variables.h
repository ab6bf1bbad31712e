#pragma once

#include <map>
#include <optional>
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
  /// The variable whose name has just been taken. Takes its indices, if it has any.
  Use use(std::string_view name);

  /// Checks that the declarations are complete, and moves them into `spec`.
  void finish(Spec& spec) &&;

 private:
  struct Place {
    Symbol::Kind kind;
    std::uint32_t first;
    Declaration declaration;
  };

  void declare_indexed(const std::string& name);
  /// Numbers the indexed names in row-major order, once all are known.
  void number_indexed();
  void declare_relation(NetworkDeclaration& network, bool equal);
  Declaration declare_tensor(Symbol::Kind kind, bool hidden);
  std::string take_name();

  Lexer& lexer_;
  std::vector<bool> numbered_inputs_, numbered_outputs_;  // which X_i and Y_i are declared
  /// The other names of VNN-LIB 1.0, such as `X_0-3-2` or `scores_4`, by whether they are outputs and their
  /// indices.
  std::map<std::pair<bool, Shape>, std::string> indexed_;
  std::map<std::string, Symbol, std::less<>> indexed_symbols_;
  std::string output_name_;
  std::vector<NetworkDeclaration> networks_;
  std::map<std::string, Place, std::less<>> tensors_;
  std::uint32_t inputs_ = 0, outputs_ = 0;
  Shape indices_;
};

/// Reads a name of VNN-LIB 1.0, such as `X_12` or `Y_3`.
std::optional<Symbol> parse_numbered_variable(std::string_view name);

/// As the spec writes it, such as `Y_3` or `A[0,3]`.
std::string variable_name(const Spec& spec, bool output, std::uint32_t index);

}  // namespace harrow
