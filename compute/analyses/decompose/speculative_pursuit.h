#pragma once

#include "compute/analyses/decompose/pursuit_scores.h"

namespace laglens {

/// Does what PursuitScores does, for a signal whose scores do not fit in memory.
///
/// Consecutive atoms lie far apart, but distant atoms hardly affect each other. So each region is pursued speculatively
/// on a copy with a margin on either side, and the atoms that touch it are stored as its prediction. While those are
/// the atoms actually subtracted there, the prediction gives the region's best score; after any other atom it is
/// recomputed. A misprediction therefore costs time and changes no atom.
class SpeculativePursuit {
public:
    using ScoredAtom = PursuitScores::ScoredAtom;

    /// `residual` and `normalizedKernels` must outlive it. At most `maxAtomCount` atoms may be requested. `checkpoint`
    /// is called before each speculation.
    SpeculativePursuit(const std::vector<double>& residual, const Dictionary& normalizedKernels, Index maxCachedScores,
                       Index maxAtomCount, std::function<void()> checkpoint);

    ScoredAtom findBestAtom();
    void onAtomSubtracted(Index kernel, Index position, double coefficient);

private:
    struct Step {
        ScoredAtom atom;
        double bound = 0;  ///< Of the region's scores, until the atom is subtracted.
    };
    struct Region {
        std::vector<Step> steps;  ///< The next one is last.
        double drift = 0;         ///< Bound on the error of the predicted scores.
        double priority = INFINITY;
        Index subtractedCount = 0;

        ScoredAtom first;                            ///< The best atom of the region and its margins.
        Index remainingAtomCountAtSpeculation = -1;  ///< `first` is valid while this is current.
    };

    Range findRegionsTouchedBy(Index kernel, Index position) const;
    void speculate(Index region);
    void updatePriority(Index region);

    const std::vector<double>& m_residual;
    const Dictionary& m_kernels;
    Index m_remainingAtomCount;
    std::function<void()> m_checkpoint;
    Index m_maxKernelLength;
    Index m_margin;
    std::vector<double> m_copy;  ///< Of one region and its margins.
    PursuitScores m_scoresOfCopy;
    Index m_regionLength;
    std::vector<Region> m_regions;
    std::set<std::pair<double, Index>> m_ranking;  ///< Negated bound and region.
};

}  // namespace laglens
