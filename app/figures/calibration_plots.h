#pragma once

#include "app/figures/timeline.h"
#include "compute/analyses/evaluation/stage/evaluation.h"

namespace laglens::figures {

/// Precision, recall and F1 against the threshold, with a marker at the best F1. `evaluation` must have a curve.
widgets::Pane makeCalibrationPane(const ClassEvaluation& evaluation);

/// Returns the range of an annotation of `result` on the time axis.
widgets::Extent getAnnotationTimes(const project::Result& result, const AnnotatedRange& range,
                                   const Timeline& timeline);

/// Outlines the annotations of `className` that `result` has missed on the signal pane, if it has an evaluation.
void markMissedAnnotations(widgets::Pane& signal, const project::Result& result, const std::string& className,
                           const SceneContext& context, const Timeline& timeline);

}  // namespace laglens::figures
