#pragma once

#include <deque>
#include <optional>
#include <set>

#include "compute/backend/backend.h"
#include "compute/core/job.h"
#include "compute/data/kernel.h"
#include "compute/data/signal.h"

namespace laglens {

/// Computes the dot product directly in float64.
double computeAtomScore(const std::vector<double>& residual, const Kernel& normalizedKernel, Index position);

void subtractAtom(std::vector<double>& residual, const Kernel& normalizedKernel, Index position, double coefficient);

/// The dot scores of normalised kernels on a residual, updated as atoms are subtracted, in bounded memory.
///
/// The first scan, on the job's back end, keeps only the largest score of each page of positions. A page is computed in
/// full when an atom first touches it, and is then updated from a table of kernel-kernel correlations. That part runs
/// on the CPU: each atom depends on the previous one, and touches too few scores to occupy a GPU.
///
/// An update is memory-bound, and most of its values are negligible, such as those between kernels of distant
/// frequencies. They are only added to the error bound of their chunks of scores. Chunks are ranked by the upper bound
/// of their scores, and in the top chunk the scores that could be the best are computed directly.
class PursuitScores {
public:
    struct ScoredAtom {
        Index kernel = 0;
        Index position = 0;
        double score = 0;  ///< Summed directly. 0 if there is none.
    };

    /// `residual` and `normalizedKernels` must outlive it. The caller changes `residual` and then calls
    /// onAtomSubtracted.
    PursuitScores(const std::vector<double>& residual, const Dictionary& normalizedKernels, Index maxCachedScores,
                  const Job& job);

    /// The score of largest magnitude.
    ScoredAtom findBestAtom();

    void onAtomSubtracted(Index kernel, Index position, double coefficient);

    /// For when the whole residual has changed.
    void reloadAllPages();

    /// Returns whether `atomCount` more atoms are likely to evict and reload pages repeatedly.
    bool wouldThrash(Index atomCount) const;

private:
    /// Scores lie position after position with kernels of similar length across vector lanes, so that an update is
    /// one run of memory for each such group.
    struct Group {
        std::vector<Index> kernels;
        Index maxKernelLength = 0;
    };
    struct Page {
        float* scores = nullptr;       ///< Group after group, if it is loaded.
        float* peaks = nullptr;        ///< For each chunk, a magnitude that no true score exceeds.
        float* errorBounds = nullptr;  ///< For each chunk, the maximum error of a cached score.
        float peak = 0;
        bool isFresh = false;     ///< No update has added its rounding.
        Index directSumCost = 0;  ///< The cost of the direct sums since it was loaded, in products.
    };

    /// What an atom adds to the scores of a group.
    struct Table {
        const float* values = nullptr;        ///< Between margins of a chunk of zeros.
        Range significantRange;               ///< The values outside are negligible.
        std::vector<float> negligibleBounds;  ///< For a negligible chunk that starts in each aligned one.
    };

    /// Returns nullopt if reloading the page is cheaper or necessary.
    std::optional<ScoredAtom> findBestAtomInChunk(Index page, Index chunk);
    static void subtractFrom(Page& page, Range chunks, const Table& table, Index firstValue, float coefficient);

    Trace makeResidualTrace(Range samples) const;
    Index pageSize() const { return m_pageLength * m_laneCount * std::ssize(m_groups); }
    Index getTableSize(Index kernel, const Group& group) const;
    std::vector<float> computeDotScores(const Signal& signal, Index positions) const;
    void interleave(const Group& group, const std::vector<float>& rows, Range columns, float* lanes) const;
    const std::vector<Table>& getCorrelationTables(Index kernel);
    void loadPage(Index page);
    void setPagePeak(Index page, float peak);
    void updatePagePeak(Index page);

    const std::vector<double>& m_residual;
    const Dictionary& m_kernels;
    std::unique_ptr<Backend> m_cpu;
    std::vector<Group> m_groups;
    Index m_laneCount = 1;
    Index m_maxKernelLength = 0;
    Index m_pageLength = 0;
    std::vector<Page> m_pages;
    std::deque<Index> m_loaded;                   ///< Oldest first.
    std::set<std::pair<float, Index>> m_ranking;  ///< Negated peak and page.

    std::vector<std::vector<Table>> m_correlations;  ///< Per kernel, once it has been chosen, and per group.

    /// Updates access these at random, so each is one allocation on huge pages.
    std::shared_ptr<float[]> m_pageMemory;
    Index m_maxLoadedPages = 0;
    Index m_evictionCount = 0;
    std::shared_ptr<float[]> m_tableMemory;
    Index m_tableCapacity = 0;
    Index m_tableUsed = 0;
};

}  // namespace laglens
