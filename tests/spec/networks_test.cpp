// What VNN-LIB 2.0 adds.

#include "spec/judge.h"
#include "spec/variables.h"
#include "spec/vnnlib.h"
#include "spec/witness.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// `assertion` is on line 5.
Spec two_network_spec(const std::string& assertion) {
  return parse_vnnlib(
      "(vnnlib-version <2.0>)\n"
      "(declare-network f (declare-input A float32 [1, 2]) (declare-hidden H real [2,2] \"a b\") "
      "(declare-output P float32 []))\n"
      "(declare-network g (equal-to f) (declare-input N int64 [1]) (declare-output Q Real [1]))\n"
      "(assert (and (<= 0 A[0,0] 1) (<= 0 A [0, 1] 1) (< -0.5 N[0] 3)))\n"
      "(assert " +
          assertion + ")",
      "p");
}

TEST(Networks, VariablesAreNumberedThroughTheirTensors) {
  const Spec spec = two_network_spec("(> (- H[1,0] P) Q[0])");
  EXPECT_EQ(spec.inputs, 3);
  EXPECT_EQ(spec.outputs, 6);
  EXPECT_THAT(spec.formula.comparisons.at(0).terms,
              ElementsAre(Term{true, false, 2, 1}, Term{true, false, 4, -1}, Term{true, false, 5, -1}));
  EXPECT_EQ(variable_name(spec, true, 2), "H[1,0]");
  EXPECT_EQ(variable_name(spec, true, 4), "P");
  EXPECT_EQ(spec.networks[0].hidden.at(0).tensor, "a b");
  EXPECT_EQ(spec.networks[1].source, "f");
  EXPECT_EQ(spec.formula.bounds[2], (Bound{2, true, 0, 2}));
}

TEST(Networks, AComparisonMustHoldInTheDeclaredTypeToo) {
  const auto holds = [](const char* assertion) {
    return judge(two_network_spec(assertion).formula,
                 {std::vector<double>{1, 1e-9, 0}, std::vector<double>{0, 0, 0, 0, 0.1F, 0.1F}})
        .holds;
  };
  EXPECT_FALSE(holds("(> (+ A[0,0] A[0,1]) 1)"));
  EXPECT_FALSE(holds("(> P 0.1)"));
  EXPECT_TRUE(holds("(> Q[0] 0.1)"));
}

TEST(Networks, AWholeNumberThatNoDoubleHoldsIsNeverMet) {
  const Spec spec = parse_vnnlib(
      "(declare-network f (declare-input N int64 []) (declare-output Y real []))(assert (== N "
      "9007199254740993))",
      "p");
  EXPECT_FALSE(judge(spec.formula, {std::vector{0x1p53}, {}, std::vector{ElementType::kInt64}}).holds);
}

TEST(Networks, FaultsNameTheLineAndTheCause) {
  EXPECT_THAT([] { two_network_spec("(> A[0,2] 0)"); },
              rejects_with("p:5: A[0,2] is no element of A, whose shape is [1,2]"));
  EXPECT_THAT([] { two_network_spec("(> A[0] 0)"); }, rejects_with("one index for each axis"));
  EXPECT_THAT([] { two_network_spec("(> A[0,-1] 0)"); }, rejects_with("whole numbers"));
  EXPECT_THAT([] { two_network_spec("(> B[0] 0)"); }, rejects_with("declared variable, found 'B[0]'"));
  const auto declare = [](const std::string& parts) {
    return [=] { parse_vnnlib("(declare-network f " + parts + ")", "p"); };
  };
  EXPECT_THAT(declare("(declare-input X string [1])"), rejects_with("has type 'string'"));
  EXPECT_THAT(declare("(declare-input X real [99999,99999])"), rejects_with("past the limit"));
  EXPECT_THAT(declare("(declare-input X real [1]) (declare-output X real [1])"),
              rejects_with("declared twice"));
  EXPECT_THAT(declare("(equal-to g)"), rejects_with("no network 'g'"));
  EXPECT_THAT(declare("(declare-input X real [2]) (declare-output Y real [1])"),
              rejects_with("X[0] has no lower bound"));
}

TEST(Witness, IsReadInTheFormOfEitherVersion) {
  const auto read = [](std::string_view text) {
    return parse_witness(source_of(text), "w", two_network_spec("true"));
  };
  const Witness by_tensor = read("sat\r\nA float32 [1,2]\n0.5\n1e-1\nP float32 []\nnan\nN int64 [1]\n2\n");
  EXPECT_THAT(by_tensor.inputs, ElementsAre(0.5, 0.1, 2));
  EXPECT_EQ(by_tensor.fault, "");
  EXPECT_THAT(read("( (X_2  1)(X_0 (- 2))\n(X_1 +3) (Y_9 0))").inputs, ElementsAre(-2, 3, 1));
  EXPECT_THAT(read("((X_0 1))").fault, HasSubstr("no number for A[0,1]"));
  EXPECT_THAT(read("((X_3 1))").fault, HasSubstr("does not have"));
  EXPECT_THAT(read("unsat").fault, HasSubstr("says unsat"));
  EXPECT_THAT([&] { read("sat\n((X_0 one))"); }, rejects_with("w:2: expected a number"));
}

}  // namespace
}  // namespace harrow::testing
