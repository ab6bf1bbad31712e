// Adds a region and a property as CONTRIBUTING.md describes, and changes no other file.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "cluster/solo.h"
#include "options/job_file.h"
#include "problem/details.h"
#include "problem/stored_rows.h"
#include "property/formulas.h"
#include "region/region.h"
#include "store/merge.h"
#include "support/input_file.h"
#include "testing/model_maker.h"
#include "testing/scratch.h"
#include "workflow/fuzz_run.h"
#include "workflow/minimize_run.h"

namespace harrow::testing {
namespace {

class L4Region : public Region {
  [[nodiscard]] std::string_view name() const override { return "l4"; }

  [[nodiscard]] double distance(const Ball& ball, std::span<const double> point) const override {
    double sum = 0;
    for (size_t input = 0; input < point.size(); ++input) sum += std::pow(ball.change(point, input), 4);
    return std::pow(sum, 0.25);
  }
};

/// The first output stays above half of what it is at the sample.
class KeepsHalf : public Property {
  [[nodiscard]] std::string_view name() const override { return "keeps-half"; }

  [[nodiscard]] Spec unsafe(const Premise& premise) const override {
    const double half = flatten(premise.own_answer().outputs)[0] / 2;
    Spec spec = formulas::blank_spec(premise);
    add_comparison(spec.formula, formulas::number(half), formulas::output(0), /*strict=*/true);
    return spec;
  }
};

// Before the table of options is first used.
const Norm l4 = add_region(std::make_unique<L4Region>());
const bool has_keeps_half = (add_property(std::make_unique<KeepsHalf>()), true);

constexpr int kInputs = 16;
constexpr double kRadius = 0.3;

/// The model's output is the mean of its inputs. Each can fall by 0.15 within the L4 ball, and by 0.3 within
/// its box. So an even grey below 0.3 can be halved; and one below 0.6 could, were the ball ignored.
class Extension : public ::testing::Test {
 protected:
  Extension() {
    ModelMaker maker;
    const std::string weights = maker.constant({kInputs, 1}, std::vector(kInputs, 1.0F / kInputs));
    std::string table;
    for (const double grey : greys) {
      for (int input = 0; input < kInputs; ++input)
        table += fmt::format("{}{}", grey, input + 1 < kInputs ? ',' : '\n');
    }
    scratch.write("mean.onnx", maker.finish({maker.node("MatMul", {maker.input({1, kInputs}), weights})}));
    scratch.write("greys.csv", table);
    const std::string job = fmt::format(
        "model = mean.onnx\ndata = greys.csv\nlabel-column = none\nrange = 0,1\nnorm = l4\nepsilon = {}\n"
        "property = keeps-half\nout = run\nevaluations = 20000\nseed = 1\ndevice = cpu\nquiet = true\n",
        kRadius);
    Options options;
    parse_job_file(job, scratch / "job.ini", options);
    fuzz(cluster, options, Stopwatch());
  }

  /// Checks it with none of Harrow's code, and returns its distance.
  [[nodiscard]] double check(const Finding& finding) const {
    const double grey = greys.at(finding.row - 1);
    double mean = 0;
    double sum = 0;
    for (const double value : flatten(finding.inputs)) {
      mean += value / kInputs;
      sum += std::pow(value - grey, 4);
    }
    EXPECT_LT(mean, grey / 2);
    EXPECT_LE(std::pow(sum, 0.25), kRadius);
    return std::pow(sum, 0.25);
  }

  const std::vector<double> greys = {0.2, 0.26, 0.4, 0.55};
  Scratch scratch;
  SoloCluster cluster;
  RunFolder folder{scratch / "run"};
};

TEST_F(Extension, BreaksJustTheRowsThatCanBeBrokenInTheNewRegion) {
  const Catalog run = read_run(folder.path());
  std::vector<std::string> statuses;
  for (const Result& result : results_of(run)) statuses.emplace_back(result.status);
  EXPECT_THAT(statuses,
              ::testing::ElementsAre(status::kBroken, status::kBroken, status::kSurvived, status::kSurvived));
  for (const FindingEntry& entry : run.findings) EXPECT_GT(check(run.load_intact(entry)), 0);
  EXPECT_THAT(read_input(folder.job()), ::testing::HasSubstr("property = keeps-half"));
}

TEST_F(Extension, IsReplayedFromTheStoreAlone) {
  const Catalog run = read_run(folder.path());
  StoredRows rows(run, folder.path(), plan_in(run.run().options, folder.job()));
  const Finding finding = run.load_intact(run.findings.at(0));
  const auto [domain, oracle] = rows.open(finding.row, finding.epsilon);
  EXPECT_EQ(domain->query().origin().value().norm, l4);
  EXPECT_EQ(oracle->examine(*domain, finding.inputs, transform_of(finding)).fault, "");
  const std::vector<Tensor> black = oracle->inputs_at(std::vector(kInputs, 0.0));  // a corner of its box
  EXPECT_THAT(oracle->examine(*domain, black, {}).fault, ::testing::HasSubstr("l4"));
}

TEST_F(Extension, IsMinimizedInTheNewNorm) {
  EXPECT_EQ(
      minimize_run(cluster, folder, "", {.device = "cpu"}, [](const std::string&) { return true; }).left, 0);
  const Catalog run = read_run(folder.path());
  ASSERT_FALSE(run.of_kind(kMinimized).empty());
  for (const FindingEntry* entry : run.of_kind(kMinimized)) {
    const Finding smaller = run.load_intact(*entry);
    EXPECT_NEAR(check(smaller), greys[entry->row - 1], 0.02);  // twice half of its grey
    EXPECT_NEAR(perturbation_size(smaller, "l4").value_or(0), check(smaller), 1e-6);
  }
}

}  // namespace
}  // namespace harrow::testing
