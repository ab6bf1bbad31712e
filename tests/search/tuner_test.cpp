#include "search/strategies/tuner.h"

#include <gtest/gtest.h>

#include <functional>

#include "support/error.h"

namespace harrow {
namespace {

using Trait = std::function<bool(const EpisodeParameters&)>;

double share_with(const Tuner& tuner, const Trait& trait) {
  Random random(1);
  int count = 0;
  for (int i = 0; i < 10'000; ++i) count += trait(tuner.draw(/*seeded=*/false, random)) ? 1 : 0;
  return count / 1e4;
}

/// One in fifty episodes that have `trait` breaks a spec, and no other does.
void reward(Tuner& tuner, const Trait& trait, int episodes) {
  Random random(2);
  for (int i = 0; i < episodes; ++i) {
    const EpisodeParameters parameters = tuner.draw(/*seeded=*/false, random);
    tuner.learn(parameters.arms, trait(parameters) && random.chance(0.02F) ? 1 : 0, parameters.length);
  }
}

TEST(Tuner, LeansTowardsWhatPaysKeepsAFloorAndForgets) {
  const std::vector<Trait> traits = {[](const EpisodeParameters& t) { return t.blends; },
                                     [](const EpisodeParameters& t) { return !t.self_paced; },
                                     [](const EpisodeParameters& t) { return t.temperatures.bends == 0; },
                                     [](const EpisodeParameters& t) { return t.length > 182; },
                                     [](const EpisodeParameters& t) { return t.temperatures.bends > 3; }};
  for (const Trait& trait : traits) {
    Tuner tuner{Techniques()};
    const double prior = share_with(tuner, trait);
    reward(tuner, trait, 20'000);
    EXPECT_GT(share_with(tuner, trait), 1.4 * prior);
    EXPECT_LT(share_with(tuner, trait), 0.95);
    reward(tuner, [](const EpisodeParameters&) { return false; }, 100'000);
    EXPECT_NEAR(share_with(tuner, trait), prior, 0.01);
  }
}

TEST(Tuner, LeavesOutATechniqueThatIsOff) {
  const Tuner tuner(Techniques::without({"smoothing", "blending", "pacing"}));
  EXPECT_EQ(share_with(tuner,
                       [](const EpisodeParameters& t) {
                         return t.temperatures.bends > 0 || t.blends || t.self_paced;
                       }),
            0);
  EXPECT_THROW(Techniques::without({"soothing"}), InputError);
}

TEST(Tuner, LearnsFromAnotherRanksEpisodes) {
  Random random(1);
  Tuner teacher(Techniques{});
  Tuner pupil(Techniques{});
  for (int episode = 0; episode < 1000; ++episode) {
    const EpisodeParameters parameters = teacher.draw(/*seeded=*/true, random);
    teacher.learn(parameters.arms, parameters.self_paced ? 0.1F : 0, 10);
  }
  pupil.learn(teacher.take_lessons());
  int self_paced = 0;
  for (int episode = 0; episode < 1000; ++episode)
    self_paced += pupil.draw(/*seeded=*/true, random).self_paced ? 1 : 0;
  EXPECT_GT(self_paced, 750);
  for (Tuner* tuner : {&teacher, &pupil}) EXPECT_TRUE(tuner->take_lessons().arms.empty());
}

}  // namespace
}  // namespace harrow
