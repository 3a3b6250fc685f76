// The evaluation of a scan against annotations, which runs on the host.
#include "compute/analyses/evaluation/stage/evaluation.h"
#include "tests/bench/bench.h"
#include "tests/reference/random.h"

namespace laglens::bench {
namespace {

/// 100,000 matches of 9 kernels in 3 classes, and 10,000 annotations, in 300 recordings of a minute.
WorkloadMetrics measureEvaluation(Backend& /*backend*/) {
    constexpr int kTraceCount = 300;
    constexpr int kKernelCount = 9;
    constexpr int kRate = 8000;
    constexpr int kTraceLength = 60 * kRate;
    reference::Random random(1);
    KernelSet kernels;
    for (Index kernel = 0; kernel < kKernelCount; ++kernel) {
        kernels.dictionary.push_back(Kernel::of(std::to_string(kernel), Samples(std::vector<float>(kRate / 5)), kRate));
        kernels.entries.push_back({.kernel = kernels.dictionary.back(), .className = std::to_string(kernel % 3)});
        kernels.entryIndices.push_back(kernel);
    }
    ScanOutput output{.scans = std::vector<TraceScan>(kTraceCount)};
    for (int row = 0; row < 100'000; ++row) {
        const float score = static_cast<float>(random.nextInt(1, 1'000'000)) / 1e6F;
        output.detections.push_back({row % kKernelCount,
                                     static_cast<std::int32_t>(random.nextInt(0, kTraceCount - 1)),
                                     {random.nextInt(0, kTraceLength), score, 0, score}});
    }
    AnnotationSet annotations;
    for (Index trace = 0; trace < kTraceCount; ++trace) annotations.recordings.push_back(trace);
    for (Index index = 0; index < 10'000; ++index) {
        const double begin = 1.0 * random.nextInt(0, kTraceLength) / kRate;
        annotations.ranges.push_back(
            {index % kTraceCount, begin, begin + 0.3, std::to_string(index / kTraceCount % 3)});
    }
    AnalysisResult result;
    result.traces = makeShared(Traces(kTraceCount, Trace{.rate = kRate}));
    result.kernels = makeShared(std::move(kernels));
    result.output = makeShared(std::move(output));
    return {.residentMs = measureMedianMs([&] { evaluateScan(result, annotations); })};
}

const bool isEvaluationRegistered = registerWorkload("evaluation", measureEvaluation, false);

}  // namespace
}  // namespace laglens::bench
