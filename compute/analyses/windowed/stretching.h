#pragma once

// Relative velocity change, dv/v = -dt/t, by the stretching method.

#include "compute/analyses/windowed/windowed.h"

namespace laglens {

struct StretchOptions {
    Range codaLags;         ///< The absolute lags that are compared, in samples. Up to getMaxCodaLag.
    double maxStretch = 0;  ///< A fraction.
    Range baseline;         ///< The periods whose mean is the reference.

    bool operator==(const StretchOptions&) const = default;
};

/// Returns the largest lag that stays within `maxLag` when it is stretched.
inline Index getMaxCodaLag(Index maxLag, double maxStretch) {
    return std::min(static_cast<Index>(maxLag * (1 - maxStretch)), maxLag - 1);
}

/// The numbers are NaN if the stack or the reference has no windows, or is constant in the coda.
struct VelocityChange {
    double value = NAN;  ///< dv/v, as a fraction.
    double error = NAN;  ///< One standard deviation. NaN at the edge, or if the score is not positive.
    float score = NAN;   ///< Pearson, at the best stretch.
    bool isAtEdge = false;
};

/// The mean over the pairs that have an error, weighted by their squared scores.
struct MeanVelocityChange {
    double value = NAN;
    double error = NAN;  ///< From the pairs' errors or from their scatter, whichever gives more.
    float score = NAN;
    Index pairCount = 0;
};

struct VelocityChanges {
    std::shared_ptr<const WindowedPairs> windowed;
    StretchOptions options;
    std::vector<VelocityChange> rows;       ///< By pair, and then by period.
    std::vector<MeanVelocityChange> means;  ///< By period.

    std::span<const VelocityChange> getPairRows(Index pair) const {
        return std::span(rows).subspan(pair * means.size(), means.size());
    }
};

/// Whitening leaves the autocorrelation of the band's taper, whatever the medium.
bool isWhitenedAutocorrelation(const WindowPlan& plan, const WindowedPair& pair);

/// Returns the mean of the stacks of `pair` in `periods`, each interpolated so that it has no delay. It is empty if
/// none of them has a window.
std::vector<double> computeAlignedMean(const WindowedPairs& windowed, Index pair, Range periods);

/// Compares each stack C(t) with its pair's reference R(t / (1 - e)) on a grid of e, and refines the best e with a
/// parabola. `windowed` must have all periods. `checkpoint` is called on this thread with the fraction completed.
VelocityChanges measureVelocityChanges(std::shared_ptr<const WindowedPairs> windowed, const StretchOptions& options,
                                       const std::function<void(double)>& checkpoint);

}  // namespace laglens
