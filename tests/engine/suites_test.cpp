#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "engine/agreement.h"
#include "support/input_file.h"
#include "support/machine.h"

namespace harrow::testing {
namespace {

class SuiteModels : public ::testing::TestWithParam<std::string> {};

TEST_P(SuiteModels, EnginesAgree) {
  const std::filesystem::path suites = environment_variable("HARROW_SUITES");
  if (suites.empty()) GTEST_SKIP() << "HARROW_SUITES is not set";
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(suites / GetParam() / "onnx")) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  ASSERT_FALSE(files.empty());
  // In a binarized network, one sign that rounds the other way changes all that follows.
  const Expectations expectations = GetParam() == "traffic_signs"
                                        ? Expectations{0, 255, 16, false, 0.4}
                                        : Expectations{.lanes = 17, .unlucky_share = 0.12};
  while (files.size() > 5) files.erase(files.begin());
  for (const std::filesystem::path& file : files) {
    SCOPED_TRACE(file);
    expect_engines_agree(read_input(file), expectations);
  }
}

INSTANTIATE_TEST_SUITE_P(Public, SuiteModels,
                         ::testing::Values("acasxu", "safenlp", "mnistfc", "sat_relu", "test", "oval21",
                                           "cifar10_resnet", "sri_resnet_a", "traffic_signs", "cgan",
                                           "collins_rul_cnn", "lsnc", "nn4sys", "vit", "yolo"),
                         [](const auto& suite) { return suite.param; });

}  // namespace
}  // namespace harrow::testing
