// A scan's evaluation against annotations, as the plain rows that python/laglens/_evaluation.py converts.
#include "compute/analyses/evaluation/stage/evaluation.h"

#include <nanobind/stl/tuple.h>

#include <cmath>
#include <unordered_map>

#include "compute/analyses/evaluation/stage/low_threshold_scan.h"
#include "python/engine/bindings.h"

namespace laglens::python {
namespace {

/// Trace, start, end and label.
using AnnotationRow = std::tuple<std::string, double, double, std::string>;

AnnotationSet makeAnnotationSet(const std::vector<AnnotationRow>& rows, const AnalysisResult& result) {
    const Traces& traces = *result.traces;
    std::unordered_map<std::string_view, Index> tracesByName;
    for (const Trace& trace : traces) tracesByName.emplace(trace.name, &trace - traces.data());
    AnnotationSet annotations{.recordings = std::vector(traces.size(), AnnotationSet::kNotAnnotated)};
    for (const auto& [name, start, end, label] : rows) {
        const auto trace = tracesByName.find(name);
        if (trace == tracesByName.end()) {
            throw UsageError(
                concatText("An annotation is on ", name, ", but the traces are ", formatTraceNames(traces), '.'));
        }
        if (!(start < end) || !std::isfinite(end - start)) {
            throw UsageError(
                concatText("An annotation must end after it starts, but goes from ", start, " to ", end, " s."));
        }
        annotations.ranges.push_back({trace->second, start, end, label});
        annotations.recordings[trace->second] = trace->second;
    }
    // The matches of a network template may be reported on any of its traces.
    if (result.get<ScanOutput>()->scans.size() > traces.size()) std::ranges::fill(annotations.recordings, 0);
    return annotations;
}

nb::object exportEvaluation(KeptSignals& kept, const ArrayJob& job, JobResult& jobResult,
                            const std::vector<AnnotationRow>& rows, bool handleSignals) {
    AnalysisResult& result = jobResult.analysisResult;
    const AnnotationSet annotations = makeAnnotationSet(rows, result);
    const Evaluation present = evaluateScan(result, annotations);
    const Evaluation evaluation = usesDefaultThreshold(job.parameters)
                                      ? evaluateAtLowThreshold(kept, job, result, annotations, handleSignals)
                                      : present;
    std::ranges::move(diagnoseEvaluation(evaluation, annotations), std::back_inserter(result.warnings));
    nb::list classes;
    for (std::size_t index = 0; index < evaluation.classes.size(); ++index) {
        const auto& [name, curve, total, best, missedRanges] = evaluation.classes[index];
        std::vector<double> points;
        points.reserve(4 * curve.size());
        for (const OperatingPoint& point : curve)
            points.insert(points.end(), {point.threshold, point.getPrecision(), point.getRecall(), point.getF1()});
        const OperatingPoint point = best.value_or(OperatingPoint{.threshold = NAN});
        classes.append(nb::make_tuple(
            name, total.annotationCount, point.threshold, point.getPrecision(), point.getRecall(), point.getF1(),
            makeNumpyArray(Samples(std::move(points)), {std::ssize(curve), 4}), present.classes[index].missedRanges));
    }
    return classes;
}

}  // namespace

void bindEvaluation(nb::module_& module) {
    module.def("evaluate", exportEvaluation,
               nb::sig("def evaluate(runner: Runner, job: Job, result: JobResult, "
                       "annotations: list[tuple[str, float, float, str]], handles_signals: bool, /) -> typing.Any"));
}

}  // namespace laglens::python
