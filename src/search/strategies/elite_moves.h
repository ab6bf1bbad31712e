#pragma once

#include <memory>
#include <vector>

#include "problem/domain.h"
#include "search/corpus.h"

// Two ways out of a local maximum that noise on all inputs does not find.
namespace harrow {

/// Good points differ in many places that hardly affect each other. Noise gains in some of them and loses in
/// others, so a *splice* changes only one.
bool can_splice(const Domain& domain);
/// `elite`'s position, with a square of its image or a run of its inputs from another elite of `corpus`, or
/// at random.
std::vector<float> spliced(const Seed& elite, const Corpus& corpus, const Frame& frame, Random& random);

/// A wider box switches on units that give no slope in the row's own, and joins peaks that lie apart there.
/// So an episode climbs in it for a few steps, and the next goes on from the same position in the row's box.
bool can_widen(const Domain& domain);
/// It stays between the least and the greatest bound of `box`, as a pixel does.
std::shared_ptr<const Box> widened(const Box& box);

}  // namespace harrow
