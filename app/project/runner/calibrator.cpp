#include "app/project/runner/calibrator.h"

#include "app/project/document/class_reviews.h"
#include "app/project/inputs/file_set.h"

namespace laglens::project {

Calibration Calibrator::calibrate(const Result& result, CalibrationSource source, const RunOptions& options,
                                  Backends& backends) {
    Calibration calibration{result, result.annotations, result.evaluation};
    const Parameters parameters = getEffectiveParameters(result);
    AnalysisRun run{
        calibration.result,          Analysis::Scan, parameters, options, backends, result.document.exclusions,
        result.inputs->sourceIndices};

    if (source == CalibrationSource::Verdicts) {
        calibration.annotations = makeShared(makeVerdictAnnotations(result));
        calibration.present = makeShared(evaluateScan(result, *calibration.annotations));
        calibration.extended = makeShared(
            m_lowThresholdScan.evaluateTraces(run, *calibration.annotations, findTracesWithDetachedVerdicts(result)));
    } else {
        calibration.extended = makeShared(m_lowThresholdScan.evaluateAnnotatedTraces(run, *result.annotations));
    }
    return calibration;
}

}  // namespace laglens::project
