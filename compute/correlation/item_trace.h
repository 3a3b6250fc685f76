#pragma once

#include "compute/correlation/banks/bank_scan.h"

namespace laglens {

/// The maximum absolute error of a match, pairs or matrix score.
inline constexpr float kItemTolerance = 1e-5F;

/// 46 minutes at 48 kHz.
inline constexpr Index kMaxItemLength = Index{1} << 27;

/// Throws Error for a length of 0 or past the limit.
void checkItemLength(Index length);

/// Returns `samples` at zero mean and unit norm, with `before` and `after` zeros around them.
std::vector<float> normalizeAndPad(const Samples& samples, Index before, Index after);

/// The parts of sorted `segments` that lie in `range`, with positions counted from `range.begin`.
std::vector<Segment> cropSegments(std::span<const Segment> segments, Range range);

Index countSamples(std::span<const Segment> segments);

/// Many short signals as the segments of one trace, so that a scan correlates kernels with all of them.
class ItemTrace {
public:
    struct Item {
        LazySamples samples;
        Index firstLag = 0;  ///< Of a kernel aligned with sample 0; at least lags.begin.
        std::vector<Range> constantRanges;
        std::vector<Segment> segments;  ///< As in a PairItem. They hold the values if `samples` is not in memory.
    };

    ItemTrace(std::span<const Item> items, Range lags, Backend& backend);

    /// Returns the score region of `kernels` on the items from `firstItem` on.
    ScoreRegion makeRegion(const Dictionary& dictionary, const SurfaceOptions& options, Range kernels,
                           Index firstItem) const;

    Index getItemIndex(Index position) const { return position / m_stride; }
    Index getLag(Index position) const { return position % m_stride + m_lags.begin; }

    /// Returns the scores of one kernel as one row of lags per item.
    std::vector<float> computeItemScores(const Samples& kernel, Score score, const Job& job) const;

private:
    Range m_lags;
    Index m_count;
    Index m_stride;
    Signal m_signal{Trace()};
    ResidentSamples m_resident;  ///< One upload for all segments.
};

}  // namespace laglens
