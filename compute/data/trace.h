#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compute/data/lazy_samples.h"

namespace laglens {

/// Evenly spaced samples with no gap between them, though single ones may be NaN.
struct Segment {
    Index position = 0;  ///< Of the first sample. Positions count on through gaps.
    LazySamples samples;

    Range range() const { return {position, position + samples.size()}; }
};

/// From `position` on, the true sample times are `samples` later than their positions imply.
struct Skew {
    Index position = 0;
    double samples = 0;  ///< -1 to 1.
};

struct RecorderMetadata;

/// One channel of a recording. Cheap to copy.
struct Trace {
    std::string name;
    std::optional<double> rate;     ///< Hz. Without one, seconds are samples.
    std::optional<UtcTime> start;   ///< Of position 0.
    std::vector<Segment> segments;  ///< In order, not empty and not overlapping.

    /// In order. They change after a gap, and within a segment where one file follows another. One at length() gives
    /// the time of the next expected sample.
    std::vector<Skew> skews;

    /// The sorted ranges in which the raw samples were constant. Preprocessing lists them, so that a filter's ringing
    /// there still scores 0.
    std::vector<Range> constantRanges;

    /// The date and site of a field recording. May be null. Unlike `start`, it never aligns or joins traces.
    std::shared_ptr<const RecorderMetadata> recorder;

    std::optional<double> distance;  ///< Metres along the fibre, for a channel of a DAS array.

    /// A trace of one segment at position 0.
    static Trace of(std::string name, LazySamples samples, std::optional<double> rate = {});

    /// One past the last position.
    Index length() const { return segments.empty() ? 0 : segments.back().range().end; }

    /// Adds `shift` to every position. A start moves the other way, so that each sample keeps its time.
    void moveBy(Index shift);

    /// Returns null if no single segment contains all `positions`.
    const Segment* findSegmentContaining(Range positions) const;

    double skewAt(double position) const;

    /// Replaces the skews from `position` on.
    void setSkewFrom(Index position, double samples);

    /// Cuts `range` where the skew changes.
    std::vector<Range> splitAtSkewChanges(Range range) const;

    /// Seconds from position 0, with that skew.
    double secondsAt(double position) const;
    std::optional<UtcTime> utcAt(double position) const;

    /// The inverse of secondsAt.
    double positionAt(double seconds) const;

    /// Loads the samples of `range`, NaN where there are none. Nothing is copied if one segment has them all in memory.
    Samples samplesIn(Range range) const;
};

/// Whether any segment is not in memory.
bool isLazy(const Trace& trace);
bool isLazy(const std::vector<Trace>& traces);

/// Returns the slices that Trace::samplesIn concatenates, without loading them.
std::vector<LazySamples> getSlicesIn(const Trace& trace, Range range);

/// Returns the trace with its samples in `ranges` (sorted and disjoint) in memory, and a gap elsewhere. It keeps its
/// length, and the time of every position in the ranges.
Trace loadSamples(const Trace& trace, std::span<const Range> ranges);

/// Returns the seconds from the start of `first` to that of `second`; 0 unless both have a start time.
double getStartDifference(const Trace& first, const Trace& second);

}  // namespace laglens
