#pragma once

#include <span>

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// Receives an array of scores in non-overlapping blocks, in any order.
class SurfaceSink {
public:
    virtual ~SurfaceSink() = default;

    virtual void begin(const std::vector<Index>& shape) = 0;

    /// `index` is the row-major linear index.
    virtual void writeAt(Index index, std::span<const float> scores) = 0;
};

struct WindowPlan;

/// Throws Error if the functions of one pair's windows are too large for writeSurface.
void checkWindowedSurfaceSize(const WindowPlan& plan);

/// Computes every score, in batches. Throws Error if `result` has no surface. The shapes are:
/// Scan: kernels x positions, or traces x kernels x positions for several traces.
/// Match: entries x shifts, or queries x entries x shifts.
/// Pairs: the table's rows x lags, with lag 0 in the middle.
/// Matrix: items x items.
void writeSurface(const AnalysisResult& result, SurfaceSink& sink, const Job& job);

/// A whole surface, as float32 in row-major order.
struct SurfaceArray {
    std::vector<Index> shape;
    LazySamples scores;
};

/// Returns what writeSurface writes, in host memory.
SurfaceArray computeHostSurface(const AnalysisResult& result, const Job& job);

/// The same in the memory of the job's back end, which must have a device. Only the scores of a scan, and a
/// MatrixOutput::deviceMatrix, do not pass through the host.
SurfaceArray computeDeviceSurface(const AnalysisResult& result, const Job& job);

}  // namespace laglens
