#pragma once

// The views of compute/analyses/scan/scan.h, for a ScanInput whose samples may be lazily loaded. `traces` is
// AnalysisResult::traces. With a pitch range, a kernel's score is the best of its variants', except in the histogram.

#include "compute/backend/device_samples.h"
#include "compute/pipeline/analysis_result.h"

namespace laglens {

inline bool needsReading(const ScanInput& scanInput) { return needsReading(scanInput.signal.traces()); }

SurfaceBins computeInputBins(const ScanInput& scanInput, const Traces& traces, const SurfaceOptions& options,
                             Range kernels, Range positions, Index width, const Job& job);

std::vector<float> computeInputScores(const ScanInput& scanInput, const Traces& traces, const SurfaceOptions& options,
                                      Range kernels, Range positions, const Job& job);

/// For lazily loaded samples, counts only a sample of the scores.
Histogram computeInputHistogram(const ScanInput& scanInput, const Traces& traces, const SurfaceOptions& options,
                                Index kernel, Interval scores, Index binCount, const Job& job);

}  // namespace laglens
