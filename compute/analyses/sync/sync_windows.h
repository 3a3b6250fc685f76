#pragma once

#include "compute/analyses/sync/sync.h"

// Internals of estimateSync: estimating the offsets of windows of a recording in the reference, and fitting lines to
// them.
namespace laglens {

inline constexpr double kMinPeakRatio = 1.5;
inline constexpr Index kMinInlierCount = 3;

/// A larger relative clock drift is treated as a chance alignment.
inline constexpr double kMaxDrift = 0.002;

struct OffsetEstimate {
    double centre = 0;  ///< In the recording.
    double offset = 0;
    double score = 0;
    double runnerUp = NAN;
    Range positions;  ///< In the recording.

    bool isSignificant() const { return score != 0 && !(std::abs(score) < kMinPeakRatio * std::abs(runnerUp)); }
};

/// From the first sample of `trace` to its last. The trace must have samples.
inline Range getSampleSpan(const Trace& trace) { return {trace.segments.front().position, trace.length()}; }

/// The positions of a recording that lie within `reference`, if sample n is at offset + n * slope.
Range getOverlap(const Trace& reference, double offset, double slope);

/// Returns up to `maxCount` evenly spaced ranges of `length` within `range`, each inside one segment of `recording`.
std::vector<Range> selectWindows(const Trace& recording, Range range, Index length, Index maxCount);

/// Searches all of `reference` for each of `windows`. Omits those that have gaps or no score.
std::vector<OffsetEstimate> estimateOffsets(const Trace& reference, const Trace& recording, std::vector<Range> windows,
                                            const SyncOptions& options, const Job& job);

/// Searches for each window only around the offset that `line` predicts.
std::vector<OffsetEstimate> estimateOffsetsNearLine(const Sync& line, const Trace& reference, const Trace& recording,
                                                    const std::vector<Range>& windows, const SyncOptions& options,
                                                    const Job& job);

/// Returns the best of `inside`, the best offset at which the entire recording lies within the reference, and of the
/// offsets at which it overhangs either end. An overhanging result has the Pearson score of the overlap.
OffsetEstimate estimateOffsetWithOverhang(const Trace& reference, const Trace& recording, const OffsetEstimate& inside,
                                          const SyncOptions& options, const Job& job);

/// The best placing at which at most three quarters of the recording overlaps an end of the reference, judged on that
/// overlap alone. Nothing unless the overlapping part fits clearly better there than anywhere else in the reference.
std::optional<OffsetEstimate> locateShortOverlap(const Trace& reference, const Trace& recording,
                                                 const SyncOptions& options, const Job& job);

double computeUpperMedian(std::vector<double> values);

/// Removes outliers from the Theil-Sen line. A tonal window can be off by a cycle, which leaves it near the line but
/// far outside the others' scatter.
std::vector<OffsetEstimate> removeCycleSkips(std::vector<OffsetEstimate> estimates);

/// Least-squares lines of one slope, one through each group. With several groups, the result has a section for each,
/// whose positions are left to the caller.
Sync fitParallelLines(const std::vector<std::vector<OffsetEstimate>>& groups, Index length);

/// Returns the fit with its sections if `estimates`, and those of further windows that it probes, contain steps.
std::optional<Sync> fitSteps(const Trace& reference, const Trace& recording, std::vector<OffsetEstimate> estimates,
                             const SyncOptions& options, const Job& job);

}  // namespace laglens
