// Exports a scan's evaluation against annotations.
#include "app/project/export/exports.h"
#include "app/project/export/output_writers.h"
#include "app/project/inputs/file_set.h"
#include "app/project/runner/calibrator.h"
#include "compute/core/error.h"

namespace laglens::project {

void checkEvaluation(const Result& prepared, const QString& /*path*/) {
    if (!prepared.annotations)
        throw UsageError("An evaluation needs labels to score against. Add annotations ({--annotations})."_message);
}

void writeEvaluation(const Result& result, const QString& path, const Job& job) {
    checkEvaluation(result, path);
    Shared<Evaluation> evaluation = result.evaluation;
    if (usesDefaultThreshold(getEffectiveParameters(result))) {
        const RunOptions options{.checkpoint = [&](const char*, double progress) { job.checkpoint(progress); }};
        Backends backends;
        evaluation = Calibrator().calibrate(result, CalibrationSource::Annotations, options, backends).extended;
    }
    exportCsv(result.document, makeEvaluationTable(evaluation), path, job);
    for (const Diagnostic& warning : diagnoseEvaluation(*evaluation, *result.annotations))
        job.warn(warning.message.text());
}

}  // namespace laglens::project
