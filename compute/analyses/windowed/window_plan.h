#pragma once

#include <cmath>
#include <functional>

#include "compute/analyses/pairs/weighting.h"
#include "compute/data/catalog.h"
#include "compute/data/trace.h"

namespace laglens {

/// Time-domain normalisation, in the order of the parameter `normalize`.
enum class Normalization { None, OneBit, RunningMean };

struct WindowedOptions {
    Index length = 0;  ///< Samples
    Index step = 0;
    Index maxLag = 0;                ///< Under `length`.
    Weighting weighting;             ///< `picksEnvelope` must be false.
    std::optional<Index> reference;  ///< As PairsOptions::reference.

    Normalization normalization = Normalization::None;  ///< Applied to each window before `weighting`.
    Index runningMeanLength = 0;
    bool hasAutocorrelations = false;
    std::optional<double> maxDistanceKm;  ///< Pairs of unknown distance are then left out too.
    std::optional<double> periodSeconds;  ///< Without it, the record is one period.
    std::optional<Index> chunkLength;     ///< Samples. Limits the chunks, and the work between checkpoints.
    std::vector<Range> excluded;          ///< Sorted and disjoint. Windows that overlap one are left out.
    std::vector<std::optional<GeographicPosition>> positions;  ///< Of each trace's station. May be empty.

    Normalization getEffectiveNormalization() const {
        return weighting.method == Weighting::Method::OneBit ? Normalization::OneBit : normalization;
    }
};

struct WindowedPair {
    Index first = 0;
    Index second = 0;
    double distanceKm = NAN;  ///< Along the fibre, or else between the stations. NaN if it is unknown.
};

/// The time range of one stack of each pair.
struct StackPeriod {
    Index number = 0;              ///< Counts periods without windows too.
    double startSeconds = 0;       ///< From position 0 of the first trace.
    std::optional<UtcTime> start;  ///< For a whole record, the time of its first window.
    Range rows;                    ///< Not empty.
};

/// Returns `traces` with the sorted and disjoint `ranges` loaded. That memory may be on the device of `backend`, unless
/// it is null. Called on other threads.
using TraceLoader = std::function<std::vector<Trace>(std::span<const Trace* const> traces,
                                                     const std::vector<Range>& ranges, Backend* backend)>;

/// The pairs and windows of a windowed correlation. A row is a window that enough traces cover.
struct WindowPlan {
    std::vector<Trace> traces;
    WindowedOptions options;
    Range lags;
    std::vector<WindowedPair> pairs;
    std::vector<StackPeriod> periods;  ///< Those that have rows, in order.

    Index begin = 0;                 ///< The position of window 0.
    Index windowCount = 0;           ///< With those in gaps.
    std::vector<Index> surfaceRows;  ///< The window of each row, ascending.
    std::vector<Index> rowStarts;    ///< The first position of each row.

    /// Consecutive rows of one period: the unit of sharding. They do not depend on the back end.
    std::vector<Range> chunks;

    /// If set, reads the samples ahead of the correlation. Otherwise each window is cut from `traces`.
    TraceLoader loadTraces;

    Index getRowCount() const { return std::ssize(rowStarts); }
    Range getRowPositions(Index row) const { return Range{0, options.length}.movedBy(rowStarts[row]); }
    double getRate() const { return traces.front().rate.value_or(1); }

    /// Returns the index in `periods` of the one that contains `row`.
    Index findPeriod(Index row) const;

    /// Whether any two different traces of a pair have a known distance.
    bool hasDistances() const;

    /// Whether one pair's surface takes at most 1 GB.
    bool isSurfaceAvailable() const { return getRowCount() * lags.size() <= Index{1} << 28; }
};

/// Plans each window that lies wholly in `range` and in one period. The positions of `traces` are on one grid, and
/// their start times and skews say by what fraction of a sample each is off it. Periods count from the UTC midnight
/// before `range`, or from position 0 without a start time. Throws Error if no window or no pair is left.
WindowPlan planWindows(std::vector<Trace> traces, Range range, const WindowedOptions& options);

/// Up to 1% of a window may be missing.
inline bool isUsableWindow(Index sampleCount, Index length) { return 100 * (length - sampleCount) <= length; }

/// Whether the segments of `trace` cover at least 99% of `positions`.
bool hasUsableWindow(const Trace& trace, Range positions);

/// Returns the size of the parts when `count` is divided evenly into the fewest parts of at most `maxSize`.
inline Index getEvenPartSize(Index count, Index maxSize) {
    return divideRoundingUp(count, divideRoundingUp(count, maxSize));
}

/// Appends those parts of `range`, which must not be empty.
void appendEvenParts(std::vector<Range>& parts, Range range, Index maxSize);

[[noreturn]] void throwNoUsableWindow(const WindowPlan& plan);

/// Returns the approximate time of a windowed correlation on one core, as a number of scan scores.
double estimateWindowedCost(Index traceCount, Range range, const WindowedOptions& options);
double estimateWindowedCost(const WindowPlan& plan);

}  // namespace laglens
