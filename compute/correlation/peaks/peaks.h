#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "compute/backend/scanner.h"

namespace laglens {

struct Peak {
    Index position = 0;
    float score = 0;   ///< As sampled, with its sign.
    float offset = 0;  ///< From `position` to the refined peak, in samples: -0.5 to 0.5.

    /// The detection statistic, which is compared with the threshold: the rectified score, reduced where fewer of a
    /// network's channels contribute, and scaled by the record's MAD over that of a moving window.
    float statistic = 0;

    float pitchPercent = 0;  ///< The pitch shift of the kernel's variant that has this peak.
};

/// Streaming non-maximum suppression of one kernel's candidates. The result equals that of taking all candidates in
/// descending order and dropping each that is closer than `separation` to a surviving one. The earlier wins a tie.
/// Memory is proportional to the number of peaks, not of candidates.
class PeakPicker {
public:
    /// Maps a position and a rectified score to Peak::statistic, or to NaN to drop the peak. If empty, the statistic is
    /// the rectified score.
    using StatisticFunction = std::function<float(Index, float)>;

    PeakPicker(Polarity polarity, Refine refine, Index separation, StatisticFunction computeStatistic = {});

    bool hasStatisticFunction() const { return m_computeStatistic != nullptr; }

    /// `candidates` are sorted and follow all earlier ones. No later call adds one before position `frontier`.
    void add(std::span<const Candidate> candidates, Index frontier);

    /// Adds a local maximum that follows all earlier ones. Do not mix with add().
    void addMaximum(const Peak& maximum);

    /// Reserves memory for `candidateCount` more candidates, and for the peaks expected in the rest of the signal. Page
    /// faults in a growing vector would take longer than picking the peaks.
    void reserve(Index candidateCount, Index scannedPositionCount, Index totalPositionCount);

    /// All peaks, best first.
    std::vector<Peak> finish();

private:
    void addCandidate(const Candidate& candidate);
    void finalizePending();
    void finalizeBefore(Index frontier);
    void findSurvivors();
    void finalizeSurvivors(Index endOfDropped);
    std::span<const Peak> pending() const { return std::span(m_peaks).subspan(m_finalCount); }

    Polarity m_polarity;
    Refine m_refine;
    Index m_separation;
    StatisticFunction m_computeStatistic;
    std::optional<Candidate> m_lastCandidate;  ///< Not yet compared with the next block's first.

    /// The final peaks, then the pending ones: local maxima that a later peak could still suppress or restore. Each
    /// pending peak is closer than the separation to the next.
    std::vector<Peak> m_peaks;
    std::size_t m_finalCount = 0;

    // Indices into pending(). They are members to avoid an allocation for each of millions of small groups.
    std::vector<int> m_survivors;
    std::vector<std::array<int, 2>> m_children;
    std::vector<int> m_spine;
    std::vector<std::pair<int, Range>>
        m_stack;  ///< Survivors whose left subtree is being visited, with the allowed range to their right.
};

}  // namespace laglens
