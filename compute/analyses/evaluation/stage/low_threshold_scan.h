#pragma once

#include "compute/analyses/evaluation/stage/evaluation.h"
#include "compute/pipeline/stage.h"

namespace laglens {

/// Whether no parameter selects the matches. An evaluation must then look below the default threshold.
bool usesDefaultThreshold(const Parameters& parameters);

/// Scans some traces of a result again with a low threshold, so that an evaluation also covers the thresholds below the
/// present one. It keeps the matches until the scores change. Not thread-safe.
class LowThresholdScan {
public:
    /// Evaluates the complete result of `run` with the matches of that scan on the traces for which `isSelected` is
    /// set, and with its own matches on the others.
    Evaluation evaluateTraces(const AnalysisRun& run, const AnnotationSet& annotations,
                              const std::vector<bool>& isSelected);

    /// The same for the traces that `annotations` cover.
    Evaluation evaluateAnnotatedTraces(const AnalysisRun& run, const AnnotationSet& annotations);

private:
    /// Replaces only the `detections` of the output. `minMatchCount` is the number of matches of each kernel for a
    /// score that has no fixed range.
    AnalysisResult scanTraces(const AnalysisRun& run, const std::vector<bool>& isSelected, Index minMatchCount);

    Cached<std::tuple<Shared<Traces>, std::vector<Index>, WaveformCacheKey, Parameters, std::vector<Exclusion>>,
           std::vector<Detection>>
        m_detections;
};

}  // namespace laglens
