#pragma once

#include <memory>

#include "compute/backend/score_sample.h"

namespace laglens {

/// Divides the positions of a record into equal windows, and chooses the part of each in which scores are sampled. Gaps
/// and excluded ranges do not count, so a window may span them. Nothing depends on chunks, blocks or back ends.
class NoiseWindows {
public:
    /// `validRanges` are the sorted positions that may have a score. Windows have about `windowLength` of them, of
    /// which at least `minSampledLength` are sampled, and at least `totalSampledLength` in all windows together.
    NoiseWindows(std::span<const Range> validRanges, double windowLength, Index minSampledLength,
                 double totalSampledLength);

    Index windowCount() const { return m_windowCount; }
    Index windowLength() const { return m_counts.back() / m_windowCount; }

    /// The mean distance between sampled scores.
    Index stride() const { return m_stride; }

    Index getFirstPosition(Index window) const { return getPosition(getFirstOrdinal(window)); }

    /// Returns the windows that overlap `positions`.
    Range findWindows(Range positions) const;

    /// Returns the position at `fraction` of the sampled part of `window`, from 0 to 1.
    Index getSampledPosition(Index window, double fraction) const;

    /// Appends the sampled ranges of `window`, cropped to `positions`. Returns whether they are complete.
    bool appendSampledRanges(Index window, Range positions, std::vector<SampledRange>& ranges) const;

private:
    // An ordinal is the number of valid positions before a position.
    Index getFirstOrdinal(Index window) const;
    Range getSampledOrdinals(Index window) const;
    Index getOrdinal(Index position) const;
    Index getPosition(Index ordinal) const;
    Index findRange(Index ordinal) const;

    std::vector<Range> m_ranges;
    std::vector<Index> m_counts{0};  ///< The ordinal at which each range starts, and the total.
    Index m_windowCount = 1;
    Index m_stride = 1;
};

}  // namespace laglens
