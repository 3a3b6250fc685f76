#pragma once

#include "compute/pipeline/analysis_result.h"

namespace laglens {

/// Returns the largest lag, in samples of `trace`, at which differential times are searched.
Index getMaxDifferentialLag(const Trace& trace, const Parameters& parameters);

/// Returns the seconds from the origin time of `event` to `position` of `trace`.
inline double computeTravelTime(const Trace& trace, Index position, const Event& event) {
    return trace.secondsAt(position) - toTraceSeconds(trace, event.origin.value());
}

/// One point of the correlation function that a differential time was picked from.
struct TimeScore {
    std::int32_t lag = 0;
    double seconds = 0;
    double score = NAN;
};

/// Returns the function of `row` of the result's differential times, in order of lag. It loads samples.
std::vector<TimeScore> computeTimeCorrelation(const AnalysisResult& result, const Parameters& parameters,
                                              const DifferentialTimes::Row& row);

/// Returns `row` at the peak of its function that is nearest to `seconds`, or unchanged if the function has no peak.
DifferentialTimes::Row moveToNearestPeak(const AnalysisResult& result, const Parameters& parameters,
                                         DifferentialTimes::Row row, double seconds);

}  // namespace laglens
