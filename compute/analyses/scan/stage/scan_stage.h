#pragma once

#include "compute/pipeline/stage.h"

namespace laglens {

class MatchDescriber;
class ScoreRefiner;

using ScanInputs = std::vector<Shared<ScanInput>>;

/// By the index of the input, the kernel as it was scored, and the frame.
using RefinedScores = std::map<std::tuple<Index, const Kernel*, Index>, float>;

/// Returns them in the order of ScanOutput::scans.
ScanInputs makeScanInputs(const AnalysisResult& result, std::span<const Index> sourceIndices,
                          const Parameters& parameters, Warnings& warnings);

/// Estimates the time that one core takes to scan the range `samples` of `scanInput`.
double estimateScanCoreSeconds(const ScanInput& scanInput, Range samples = kUnboundedRange);

/// The trace on which a kernel's matches are reported: that of its earliest channel, or else the input's first.
struct AnchorTrace {
    Index trace = 0;          ///< In AnalysisResult::traces.
    Index startPosition = 0;  ///< Of its first sample, on the ScanInput's signal.
    bool isEarliestChannel = true;
};
AnchorTrace findAnchorTrace(const ScanInput& scanInput, const Traces& traces, Index row);

/// Converts a peak of the kernel at `row` of the input's dictionary to a position on its AnchorTrace.
Detection makeDetection(const ScanInput& scanInput, const Traces& traces, Index row, Peak peak);

Index estimateBytesPerDetection(const Kernel& kernel);

/// Throws Error unless `bytes` more are available. `count` is the number of matches or candidate peaks, for the
/// message.
void checkMemoryForMatches(Index count, double bytes);

/// Fills the detections, their details and the match counts of `output` from `scans`, whose elements are null where no
/// kernel applies to the input.
void listDetections(ScanOutput& output, const std::vector<const ScanResult*>& scans, const AnalysisRun& run,
                    MatchDescriber& describer);

/// Scans every trace, and caches the peaks so that a new threshold only selects among them.
class ScanStage {
public:
    /// Without `refinesScores`, DetectionDetail::refinedScore stays NaN.
    void run(AnalysisRun& run, bool refinesScores = true);

private:
    struct ScannedTrace {
        /// Other threads hold pointers to its overview, which reselect does not modify.
        std::shared_ptr<ScanResult> scan;
        Warnings warnings;
        bool hasBestPeak = false;  ///< `scan` has the best peak even if it is below the candidate threshold.
    };
    struct ScanCache {
        ScanInputs scanInputs;
        ScanInputs variantInputs;          ///< What is scanned: makeVariantInput of each of `scanInputs`.
        std::vector<ScannedTrace> traces;  ///< Their peaks are by variant, and their overviews by original kernel.
        RefinedScores refinedScores;
        std::string backend;
        Warnings backendWarnings;
        std::optional<std::optional<Detection>> bestDetection;  ///< Set once it has been searched for.
    };

    static ScanCache createCache(const AnalysisRun& run, Warnings& warnings);

    /// `options` are those of `cache.variantInputs`. `partial` lists the scans, for partial results.
    static void scanTraces(AnalysisRun& run, ScanCache& cache, const std::vector<ScanOptions>& options,
                           ScanOutput partial, MatchDescriber& describer, ScoreRefiner& refiner);
    static std::optional<Detection> findBestDetection(AnalysisRun& run, const ScanCache& cache,
                                                      const std::vector<ScanOptions>& options);

    using Exclusions = std::pair<std::vector<Exclusion>, std::vector<Index>>;  ///< With their kernels' indices.
    Cached<std::tuple<Shared<Traces>, WaveformCacheKey, Parameters, Exclusions, bool>, ScanCache> m_cache;
};

}  // namespace laglens
