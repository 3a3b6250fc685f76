#include "compute/analyses/evaluation/stage/low_threshold_scan.h"

#include <algorithm>
#include <bit>

#include "compute/analyses/scan/stage/scan_stage.h"

namespace laglens {
namespace {

/// Returns a Pearson score that is clearly below every threshold that `output` applied.
double chooseLowThreshold(const ScanOutput& output) {
    constexpr double kDefaultLowThreshold = 0.1;
    constexpr double kMinLowThreshold = 0.01;
    double minApplied = 1;
    for (const TraceScan& scan : output.scans) {
        for (const TraceScan::KernelSummary& kernel : scan.kernels)
            minApplied = std::min(minApplied, kernel.threshold.value_or(1));
    }
    // Halving gives few distinct values, so that dragging the threshold rarely needs a new scan.
    double threshold = kDefaultLowThreshold;
    while (threshold > 0.75 * minApplied && threshold > kMinLowThreshold) threshold /= 2;
    return threshold;
}

Parameters makeLowThresholdParameters(const AnalysisRun& run, Index minMatchCount) {
    Parameters parameters = run.parameters;
    for (const char* key : {"threshold", "class-thresholds", "top", "best-per-class"}) parameters.reset(key);
    if (parameters.choice<Score>("score") == Score::Pearson) {
        parameters.set("threshold",
                       Threshold{Threshold::Kind::Absolute, chooseLowThreshold(*run.result.get<ScanOutput>())});
    } else {
        parameters.set("top", static_cast<double>(minMatchCount));
    }
    return parameters;
}

/// Ignores the kernels' own thresholds.
std::vector<Detection> scanTraceSubset(const AnalysisRun& run, const std::vector<Index>& traceIndices,
                                       const Parameters& parameters) {
    AnalysisResult result = run.result;
    AnalysisRun subsetRun{result, Analysis::Scan, parameters, run.options, run.backends, run.exclusions};
    Traces traces;
    for (const Index trace : traceIndices) {
        traces.push_back((*result.traces)[trace]);
        subsetRun.sourceIndices.push_back(run.sourceIndices[trace]);
    }
    result.traces = makeShared(std::move(traces));
    KernelSet kernels = *result.kernels;
    for (KernelEntry& entry : kernels.entries) entry.threshold = {};
    result.kernels = makeShared(std::move(kernels));
    ScanStage().run(subsetRun, /*refinesScores=*/false);
    std::vector<Detection> detections = result.get<ScanOutput>()->detections;
    for (Detection& detection : detections) detection.trace = static_cast<std::int32_t>(traceIndices[detection.trace]);
    return detections;
}

}  // namespace

bool usesDefaultThreshold(const Parameters& parameters) {
    return parameters.isDefault("threshold") && parameters.isDefault("top");
}

Evaluation LowThresholdScan::evaluateTraces(const AnalysisRun& run, const AnnotationSet& annotations,
                                            const std::vector<bool>& isSelected) {
    // With this many matches, precision is below 0.1. A power of two rarely changes with a new verdict.
    const auto minMatchCount = static_cast<Index>(std::bit_ceil(10 * annotations.ranges.size() + 1000));
    return evaluateScan(scanTraces(run, isSelected, minMatchCount), annotations);
}

Evaluation LowThresholdScan::evaluateAnnotatedTraces(const AnalysisRun& run, const AnnotationSet& annotations) {
    std::vector<bool> isAnnotated;
    isAnnotated.reserve(annotations.recordings.size());
    for (const Index recording : annotations.recordings)
        isAnnotated.push_back(recording != AnnotationSet::kNotAnnotated);
    return evaluateTraces(run, annotations, isAnnotated);
}

AnalysisResult LowThresholdScan::scanTraces(const AnalysisRun& run, const std::vector<bool>& isSelected,
                                            Index minMatchCount) {
    AnalysisResult result = run.result;
    if (std::ranges::find(isSelected, true) == isSelected.end()) return result;
    ScanOutput output{.scans = result.get<ScanOutput>()->scans};
    const bool hasNetworks = output.scans.size() > isSelected.size();
    std::vector<Index> traceIndices;
    for (Index trace = 0; trace < std::ssize(isSelected); ++trace) {
        if (isSelected[trace] || hasNetworks) traceIndices.push_back(trace);
    }

    const Parameters parameters = makeLowThresholdParameters(run, minMatchCount);
    output.detections =
        m_detections.get({result.traces, traceIndices, {result.kernels}, parameters, run.exclusions}, result.warnings,
                         [&](Warnings&) { return scanTraceSubset(run, traceIndices, parameters); });
    for (const Detection& detection : result.get<ScanOutput>()->detections) {
        if (!isSelected[detection.trace] && !hasNetworks) output.detections.push_back(detection);
    }
    result.output = makeShared(std::move(output));
    return result;
}

}  // namespace laglens
