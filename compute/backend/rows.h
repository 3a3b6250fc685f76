#pragma once

// The back-end interface types of match, pairs and matrix. The back end standardises the rows.

#include <span>
#include <vector>

#include "compute/backend/portable.h"

namespace laglens {

/// Samples in the back end's memory.
struct RowRef {
    const void* samples = nullptr;
    int length = 0;
    bool isDouble = false;
};

/// Contiguous rows of equal length in the back end's memory.
struct RowsRef {
    RowRef first;
    int count = 0;

    LAGLENS_PORTABLE RowRef operator[](Index row) const {
        const Index bytes = row * first.length * (first.isDouble ? sizeof(double) : sizeof(float));
        return {static_cast<const char*>(first.samples) + bytes, first.length, first.isDouble};
    }
    RowsRef slice(Range rows) const { return {(*this)[rows.begin], static_cast<int>(rows.size())}; }
};

/// One score of a table, such as that of a query (row) and an entry (column).
struct Hit {
    int row = 0;
    int column = 0;
    int shift = 0;
    float score = 0;
};

/// Returns the factor that a row applies to its scores: 1, or 0 if it is constant, or NaN if it has missing samples. In
/// the last two cases the row is replaced by zeros in the FFT, which it shares with another row.
LAGLENS_PORTABLE float getRowScoreFactor(double norm) { return norm > 0 ? 1.0F : static_cast<float>(norm); }

/// Returns the Hit for the maximum `value`, at `index`, of the correlation of a periodically extended query with an
/// entry.
LAGLENS_PORTABLE Hit makeCircularHit(int query, int entry, int period, int index, float value, float scoreFactor) {
    return {query, entry, scoreFactor == 1 && index > 0 ? period - index : 0,
            clampMagnitude(value * scoreFactor, 1) + 0.0F};
}

/// The two highest local maxima of a correlation function. Absent values are NaN.
struct TopPeaks {
    float before = NAN;
    float score = NAN;
    float after = NAN;
    float runnerUp = NAN;
    int index = 0;
    int runnerUpIndex = 0;
};

/// On a plateau, true only for the first sample.
LAGLENS_PORTABLE bool isLocalMaximum(float previous, float value, float next) {
    return (static_cast<int>(!(previous >= value)) & static_cast<int>(!(next > value))) != 0;
}

/// Subtracted from a neighbour outside a block, so that rounding differences cannot make both adjacent blocks reject a
/// peak on their boundary.
inline constexpr float kBlockBoundaryTolerance = 2e-5F;

struct PairLag {
    float score;          ///< NaN if the pair has no score at any lag; the other members are then undefined.
    float offset;         ///< From `lag` to the refined peak: -0.5 to 0.5.
    float runnerUpScore;  ///< Of the next best local maximum; NaN if there is none.
    std::int32_t lag;
    std::int32_t runnerUpLag;
    bool isAtEdge;  ///< The best lag is the first or last that has a score, so the true peak may lie beyond.

    /// `scoreFactor` is the product of both rows' getRowScoreFactor. A pair whose scores are all 0 gets lag 0.
    LAGLENS_PORTABLE static PairLag fromPeaks(const TopPeaks& peaks, int firstLag, Refine refine, float scoreFactor) {
        const bool hasPeak = scoreFactor == 1 && (peaks.score != 0 || !std::isnan(peaks.runnerUp));
        if (!hasPeak) return {scoreFactor * 0, 0, NAN, 0, 0, false};
        return {clampMagnitude(peaks.score, 1),
                refine == Refine::Parabola ? computeParabolicOffset(peaks.before, peaks.score, peaks.after) : 0,
                clampMagnitude(peaks.runnerUp, 1),
                firstLag + peaks.index,
                firstLag + peaks.runnerUpIndex,
                !isFinite(peaks.before + peaks.after)};
    }
};

/// Lag search parameters of a tile. Each second row starts at index -lags.begin of its FFT input, so that output j is
/// the score at lag lags.begin + j.
struct LagSearch {
    Range lags;            ///< Contains 0, and only lags at which some pair overlaps.
    Index minFftSize = 0;  ///< Smallest FFT size at which no other lag aliases into `lags`.
    Polarity polarity = Polarity::Both;
    Refine refine = Refine::Parabola;
    Index diagonal = 0;  ///< Only pairs with first < second + diagonal are computed.

    /// Returns the FFT output indices that are scores for rows of these lengths.
    LAGLENS_PORTABLE Range getValidRange(int firstLength, int secondLength) const {
        return {(lags.begin > 1 - firstLength ? lags.begin : 1 - firstLength) - lags.begin,
                (lags.end < secondLength ? lags.end : secondLength) - lags.begin};
    }
};

struct PairTile {
    std::span<const RowRef> firsts;
    std::span<const RowRef> seconds;
    LagSearch search;
    PairLag* table = nullptr;  ///< From Backend::allocateHostBuffer; one row per element of `firsts`.
    Index stride = 0;
};

/// Longer dot products are accumulated in float64, since their float32 rounding error could reach 1e-5.
inline constexpr int kMaxFloatSumLength = 32768;

/// Converts the dot product of two standardised rows to a Pearson coefficient.
LAGLENS_PORTABLE float toCoefficient(float product, bool isDiagonal) {
    return isDiagonal && product > 0.5F ? 1 : clampMagnitude(product, 1) + 0.0F;
}

/// The Pearson coefficients of one set of rows, a tile at a time. Only cells with row <= column are valid.
class RowProducts {
public:
    virtual ~RowProducts() = default;

    /// Replaces the tile, which stays in the back end. `columns` start at `rows.begin` or after `rows`.
    virtual void computeTile(Range rows, Range columns) = 0;

    /// Returns the tile in row-major order, in host memory that is valid until the next call.
    virtual const float* fetchTile() = 0;

    /// The tile's cells with row < column and a score below `low` or above `high`, in any order.
    virtual std::vector<Hit> findCellsOutside(float low, float high) = 0;

    /// Writes the tile and its transpose to the square `matrix`, which is from Backend::getDeviceMemory. The values are
    /// valid once this object has been destroyed.
    virtual void storeTileOnDevice(float* /*matrix*/) {}
};

}  // namespace laglens
