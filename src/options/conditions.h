#pragma once

#include "options/option.h"

/// What options need, and what they do not go with.
namespace harrow::conditions {

// NOLINTBEGIN(readability-identifier-naming): they are constexpr where they are defined

// The kind of run.
extern const OptionCondition kSpecs, kNoData, kData, kMadeSpecs, kImageFolder, kTable, kLabelColumns, kCurve;

// The property. kAnyProperty is any but robustness.
extern const OptionCondition kAnyProperty, kRobustData, kOfClasses, kOfValues, kAnotherProperty,
    kLoneAnswerOnBox, kTwoAnswers, kTwoRows, kOwnRadii, kDisjuncts;

extern const OptionCondition kTokenizer, kTexts, kForNumbers, kMayBeSound, kForFormulas, kSegments, kOverlaps,
    kEmbeds, kDetects;

// The search.
extern const OptionCondition kPaper, kWithPaper, kAdaptive, kNovelSeeds, kThresholded, kSectioned, kProfiled,
    kOwnCriticalProfile;

// The machine.
extern const OptionCondition kGpu, kCpuEngine, kSimdEngine, kGradients, kKernelWork;

// Some of an option's own values.
extern const OptionCondition kNamesTask, kNamesClasses, kIsCuda, kIsKernel, kNamesTransforms,
    kNamesAdaptiveTechnique;

// NOLINTEND(readability-identifier-naming)

}  // namespace harrow::conditions
