#include "compute/correlation/peaks/peaks.h"

#include "compute/correlation/peaks/radix_sort.h"

namespace laglens {

PeakPicker::PeakPicker(Polarity polarity, Refine refine, Index separation, StatisticFunction computeStatistic)
    : m_polarity(polarity),
      m_refine(refine),
      m_separation(std::max<Index>(separation, 1)),
      m_computeStatistic(std::move(computeStatistic)) {}

void PeakPicker::add(std::span<const Candidate> candidates, Index frontier) {
    for (Candidate candidate : candidates) {
        // Adjacent blocks round differently. If each used its own value for the other's edge, both could drop a peak.
        if (m_lastCandidate && m_lastCandidate->position + 1 == candidate.position) {
            m_lastCandidate->after = candidate.score;
            candidate.before = m_lastCandidate->score;
        }
        if (m_lastCandidate) addCandidate(*m_lastCandidate);
        m_lastCandidate = candidate;
    }
    if (!candidates.empty()) finalizeBefore(std::min(frontier, m_lastCandidate->position));
}

void PeakPicker::reserve(Index candidateCount, Index scannedPositionCount, Index totalPositionCount) {
    const Index needed = std::ssize(m_peaks) + candidateCount + 1;
    if (needed <= m_peaks.capacity()) return;
    const auto estimatedCount =
        static_cast<Index>(needed / std::clamp(0.9 * scannedPositionCount / totalPositionCount, 1 / 16.0, 1.0));
    m_peaks.reserve(
        std::max<Index>(std::min(estimatedCount, needed + totalPositionCount / m_separation), 2 * m_peaks.capacity()));
}

std::vector<Peak> PeakPicker::finish() {
    if (m_lastCandidate) addCandidate(*m_lastCandidate);
    m_lastCandidate.reset();
    finalizePending();
    radixSort(m_peaks, [](const Peak& peak) { return makeDescendingKey(peak.statistic); });
    if (m_peaks.size() < m_peaks.capacity() / 2) m_peaks.shrink_to_fit();
    return std::move(m_peaks);
}

void PeakPicker::addCandidate(const Candidate& candidate) {
    if (!candidate.isMaximum(m_polarity)) return;
    const float rectifiedScore = applyPolarity(candidate.score, m_polarity);
    if (m_finalCount > 0 && candidate.position - m_peaks[m_finalCount - 1].position < m_separation) return;
    const float statistic =
        m_computeStatistic ? m_computeStatistic(candidate.position, rectifiedScore) : rectifiedScore;
    if (std::isnan(statistic)) return;
    addMaximum({candidate.position, candidate.score, candidate.computeSubsampleOffset(m_refine), statistic});
}

void PeakPicker::addMaximum(const Peak& maximum) {
    if (!m_peaks.empty() && maximum.position - m_peaks.back().position >= m_separation) finalizePending();
    m_peaks.push_back(maximum);
}

void PeakPicker::finalizePending() {
    if (pending().size() == 2) {
        m_peaks[m_finalCount] = pending()[pending()[1].statistic > pending()[0].statistic ? 1 : 0];
        m_peaks.pop_back();
    } else if (pending().size() > 2) {
        findSurvivors();
        finalizeSurvivors(kUnboundedRange.end);
    }
    m_finalCount = m_peaks.size();
}

/// A surviving peak is final if no later peak is higher and it lies a whole separation before `frontier`. That also
/// makes all earlier decisions final.
void PeakPicker::finalizeBefore(Index frontier) {
    const std::span<const Peak> peaks = pending();
    findSurvivors();
    float bestAfter = -INFINITY;
    for (int later = static_cast<int>(peaks.size()) - 1; !m_survivors.empty(); m_survivors.pop_back()) {
        for (; later > m_survivors.back(); --later) bestAfter = std::max(bestAfter, peaks[later].statistic);
        if (peaks[later].statistic >= bestAfter && peaks[later].position + m_separation <= frontier)
            return finalizeSurvivors(peaks[later].position + m_separation);
    }
}

/// Drops the other pending peaks before `endOfDropped`.
void PeakPicker::finalizeSurvivors(Index endOfDropped) {
    const auto first = m_peaks.begin() + static_cast<Index>(m_finalCount);
    const auto end = std::find_if(first + m_survivors.back(), m_peaks.end(),
                                  [&](const Peak& peak) { return peak.position >= endOfDropped; });
    for (const int survivor : m_survivors) m_peaks[m_finalCount++] = first[survivor];
    m_peaks.erase(first + std::ssize(m_survivors), end);
}

/// O(n) non-maximum suppression on a Cartesian tree keyed by `statistic`: a node survives if it is at least
/// `m_separation` from every surviving ancestor.
void PeakPicker::findSurvivors() {
    constexpr int kNone = -1;
    const std::span<const Peak> peaks = pending();
    m_children.assign(peaks.size(), {kNone, kNone});
    m_spine.clear();
    for (int i = 0; i < std::ssize(peaks); ++i) {
        for (; !m_spine.empty() && peaks[m_spine.back()].statistic < peaks[i].statistic; m_spine.pop_back())
            m_children[i][0] = m_spine.back();
        if (!m_spine.empty()) m_children[m_spine.back()][1] = i;
        m_spine.push_back(i);
    }
    m_survivors.clear();
    Range allowedRange = kUnboundedRange;
    for (int root = m_spine.empty() ? kNone : m_spine.front(); root != kNone || !m_stack.empty();) {
        if (root == kNone) {
            m_survivors.push_back(m_stack.back().first);
            allowedRange = m_stack.back().second;
            m_stack.pop_back();
            root = m_children[m_survivors.back()][1];
        } else if (const Index position = peaks[root].position; allowedRange.contains(position)) {
            m_stack.emplace_back(root, Range{position + m_separation, allowedRange.end});
            allowedRange.end = position - m_separation + 1;
            root = m_children[root][0];
        } else {
            root = allowedRange.empty() ? kNone : m_children[root][position < allowedRange.begin ? 1 : 0];
        }
    }
}

}  // namespace laglens
