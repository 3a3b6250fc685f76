#pragma once

#include "app/project/runner/result.h"
#include "compute/analyses/evaluation/stage/evaluation.h"
#include "compute/analyses/evaluation/stage/low_threshold_scan.h"

namespace laglens::project {

enum class CalibrationSource { Annotations, Verdicts };

/// How the classes of a scan perform at each threshold. Both evaluations list the same classes.
struct Calibration {
    Result result;
    Shared<AnnotationSet> annotations;
    Shared<Evaluation> present;   ///< Of the result's matches.
    Shared<Evaluation> extended;  ///< Of the matches down to a low threshold.
};

/// Computes calibrations, and scans again only if the scores have changed. Not thread-safe.
class Calibrator {
public:
    /// `result` is a complete scan, which must have `annotations` if they are the `source`. Throws Error or whatever
    /// `options.checkpoint` throws.
    Calibration calibrate(const Result& result, CalibrationSource source, const RunOptions& options,
                          Backends& backends);

private:
    LowThresholdScan m_lowThresholdScan;
};

}  // namespace laglens::project
