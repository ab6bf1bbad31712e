#include <gmock/gmock.h>

#include "coverage/observe.h"
#include "support/random.h"
#include "testing/scratch.h"

namespace harrow {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::UnorderedElementsAre;

/// Layers of 3 and 1 neurons. Neuron 2 never varies.
Profile tiny_profile() {
  return {.layers = {3, 1},
          .threshold = 0.5,
          .low = {0, -1, 2, 0},
          .high = {1, 1, 2, 4},
          .classes = {{3, 1, {0, 3}}, {7, 1, {1}}}};
}

Coverage coverage_of(const char* name, std::optional<std::int64_t> k = {}) {
  const Profile profile = tiny_profile();
  Coverage coverage;
  coverage.adopt({CriterionChoice::named(name, {}, k), profile.layers, &profile}, 2);
  return coverage;
}

CoverageObservation see(const Coverage& coverage, const std::vector<float>& values,
                        std::int64_t label = kNoLabel) {
  return observe(coverage, {std::array{coverage.criterion.set_of(label)}, 1, values.data(), values.data()});
}

TEST(Coverage, KeepsOnlyTheFirstLaneThatReachesACellNovel) {
  Coverage coverage;
  coverage.map = CoverageMap(3);
  coverage.map.cover(2);
  CoverageObservation observation{.novel = {1, 1}, .cells = {0, 0}, .lanes = {0, 1}};
  observation.append({.novel = {1, 1}, .cells = {0, 1, 2}, .lanes = {0, 0, 1}});
  coverage.admit(observation);
  EXPECT_THAT(observation.novel, ElementsAre(1, 0, 1, 0));
  EXPECT_EQ(coverage.map.covered(), 3);
}

TEST(Criteria, ThresholdsAreStrict) {
  EXPECT_THAT(see(coverage_of("firing"), {0.1F, 0.11F, NAN, 7}).cells, ElementsAre(1, 3));
  EXPECT_THAT(see(coverage_of("nc"), {0.75F, 0.76F, NAN, 0}).cells, ElementsAre(1));
  EXPECT_THAT(see(coverage_of("snac"), {1, -2, 2.5F, NAN}).cells, ElementsAre(2));
  EXPECT_THAT(see(coverage_of("nbc"), {0, -2, 2.5F, NAN}).cells, ElementsAre(2, 5));
  EXPECT_THAT(see(coverage_of("none"), {9, 9, 9, 9}).novel, ElementsAre(0));
}

TEST(Criteria, SectionsIncludeBothEndsAndSkipANeuronThatNeverVaries) {
  EXPECT_THAT(see(coverage_of("kmnc", 4), {1, -1, 2, 2.5F}).cells, ElementsAre(3, 4, 14));
  EXPECT_THAT(see(coverage_of("kmnc", 4), {1.1F, NAN, 2, -1}).cells, ElementsAre());
}

TEST(Criteria, TopNeuronsAreTakenInEachLayer) {
  EXPECT_THAT(see(coverage_of("tknc", 2), {NAN, -5, 1, -9}).cells, UnorderedElementsAre(1, 2, 3));
  EXPECT_THAT(see(coverage_of("tknc", 1), {0, 3, 3, 0}).cells, UnorderedElementsAre(1, 3));
}

TEST(Criteria, CriticalNeuronsCountForTheirOwnClass) {
  Coverage coverage = coverage_of("critical");
  CoverageObservation observation = see(coverage, {0.6F, 0.6F, 0.6F, 0.5F}, 3);
  EXPECT_THAT(observation.distances, ElementsAre(FloatEq(0.75F)));
  coverage.admit(observation);
  using Count = CoverageCount;
  EXPECT_THAT(coverage.counts(),
              ElementsAre(Count{0, 3, 1, 1}, Count{1, 3, 0, 1}, Count{0, 7, 0, 1}, Count{1, 7, 0, 0}));
  EXPECT_THAT(see(coverage, {1, 1, 1, 0}, 3).novel, ElementsAre(0));
  EXPECT_THAT(see(coverage, {1, 1, 1, 0}, 7).novel, ElementsAre(1));
  EXPECT_THAT(see(coverage, {1, 1, 1, 1}, 5).novel, ElementsAre(0));
}

TEST(Criteria, ASignatureIsNewBeyondASquaredDistanceOfOneAlsoWithinABatch) {
  Coverage coverage = coverage_of("tensorfuzz");
  const std::vector<float> outputs = {0, 1, 1, NAN, /* second output: */ 0, 0, 0.1F, 0};
  CoverageObservation observation = observe(coverage, {std::vector(4, 0), 4, nullptr, outputs.data()});
  coverage.admit(observation);
  EXPECT_THAT(observation.novel, ElementsAre(1, 0, 1, 0));
  EXPECT_THAT(see(coverage, {1.9F, 0}).novel, ElementsAre(0));
  EXPECT_THAT(see(coverage, {2.1F, 0}).novel, ElementsAre(1));
}

TEST(Signatures, ForgetTheOldestWhenFull) {
  Signatures signatures(1);
  for (size_t i = 0; i <= signatures.capacity(); ++i) signatures.add(std::array{10 * static_cast<float>(i)});
  EXPECT_TRUE(signatures.is_far(std::array{0.0F}, 1));
  EXPECT_FALSE(signatures.is_far(std::array{10.0F}, 1));
}

TEST(Census, AddsUpToTheSameHoweverTheSamplesAreShared) {
  Random random(1);
  Census whole(5, 0.3);
  std::array parts = {whole, whole, whole};
  for (int sample = 0; sample < 40; ++sample) {
    std::vector<float> values(5, NAN);
    std::generate_n(values.begin(), 4, [&] { return random.uniform(); });
    for (Census* census : {&whole, &parts[random.below(2)]}) census->count(sample % 3, values, values);
  }
  parts[2].add(parts[1].encode());
  parts[2].add(parts[0].encode());
  Profiles expected{"p.json", {{.layers = {5}, .frequency = 0.7}}};
  Profiles joined = expected;
  whole.conclude(expected.models[0]);
  parts[2].conclude(joined.models[0]);
  EXPECT_EQ(Profiles::parse(joined.text(), "p.json").models, expected.models);
  EXPECT_EQ(expected.models[0].classes.size(), 3);
}

TEST(Profiles, ADamagedOneIsRefused) {
  Profiles profiles{"p.json", {tiny_profile()}};
  profiles.models[0].classes[0].critical.push_back(4);
  EXPECT_THAT([&] { Profiles::parse(profiles.text(), "p.json"); },
              testing::rejects_with("p.json: the profile's neurons"));
  EXPECT_THAT([] { Profiles::parse("{}", "p.json"); }, testing::rejects_with("not a profile"));
}

TEST(CoverageMap, MergingGivesTheUnion) {
  Random random(1);
  CoverageMap map(100);
  std::vector<std::uint8_t> expected(100, 0);
  for (int round = 0; round < 20; ++round) {
    std::vector<std::uint8_t> other(100, 0);
    for (int i = 0; i < 5; ++i) {
      const size_t cell = random.below(100);
      other[cell] = expected[cell] = 1;
    }
    map.merge(other);
    ASSERT_THAT(map.cells(), ::testing::ElementsAreArray(expected));
    ASSERT_EQ(map.covered(), std::ranges::count(expected, 1));
  }
}

}  // namespace
}  // namespace harrow
