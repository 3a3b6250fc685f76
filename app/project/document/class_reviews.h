#pragma once

#include "app/project/runner/result.h"

// What the verdicts on a complete scan's matches mean for their classes.
namespace laglens::project {

/// With the parameter `best-per-class`, gives each review that has no row to the unreviewed match of its class that
/// has replaced it.
void attachReviewsToClassWinners(Result& result);

/// Returns the verdicts as annotations that are not exhaustive. Overlapping verdicts of one class count once, as
/// accepted if any is.
AnnotationSet makeVerdictAnnotations(const Result& result);

/// Returns, for each trace, whether it has a verdict that is attached to no row, as on a match below the threshold.
std::vector<bool> findTracesWithDetachedVerdicts(const Result& result);

}  // namespace laglens::project
