#include "compute/correlation/thresholds/noise_windows.h"

#include <algorithm>
#include <ranges>

namespace laglens {

NoiseWindows::NoiseWindows(std::span<const Range> validRanges, double windowLength, Index minSampledLength,
                           double totalSampledLength)
    : m_ranges(validRanges.begin(), validRanges.end()) {
    if (m_ranges.empty()) m_ranges.emplace_back();
    for (const Range range : m_ranges) m_counts.push_back(m_counts.back() + range.size());
    m_windowCount = std::max<Index>(std::llround(m_counts.back() / windowLength), 1);
    const Index length = divideRoundingUp(m_counts.back(), m_windowCount);
    const Index sampledLength =
        std::min(std::max(minSampledLength,
                          m_windowCount == 1 ? length : static_cast<Index>(totalSampledLength / m_windowCount)),
                 length);
    m_stride = std::max<Index>(divideRoundingUp(sampledLength, kScoresPerNoiseWindow), 1);
}

Index NoiseWindows::getFirstOrdinal(Index window) const {
    return std::llround(m_counts.back() * (1.0 * window / m_windowCount));
}

Range NoiseWindows::getSampledOrdinals(Index window) const {
    const Range ordinals{getFirstOrdinal(window), getFirstOrdinal(window + 1)};
    const Index length = std::min(m_stride * kScoresPerNoiseWindow, ordinals.size());
    const Index begin = ordinals.begin + (ordinals.size() - length) / 2;
    return {begin, begin + length};
}

Index NoiseWindows::findRange(Index ordinal) const {
    return std::upper_bound(m_counts.begin(), m_counts.end() - 1, ordinal) - m_counts.begin() - 1;
}

Index NoiseWindows::getPosition(Index ordinal) const {
    const Index range = findRange(ordinal);
    return m_ranges[range].begin + ordinal - m_counts[range];
}

Index NoiseWindows::getOrdinal(Index position) const {
    const auto range = std::ranges::upper_bound(m_ranges, position, {}, &Range::end);
    const Index count = m_counts[range - m_ranges.begin()];
    return range == m_ranges.end() || position < range->begin ? count : count + position - range->begin;
}

Range NoiseWindows::findWindows(Range positions) const {
    const auto countWindowsBefore = [&](Index ordinal) {
        const auto windows = std::views::iota(Index{0}, m_windowCount);
        return static_cast<Index>(
            std::ranges::partition_point(windows, [&](Index window) { return getFirstOrdinal(window) < ordinal; }) -
            windows.begin());
    };
    // A position in a gap belongs to the window of the last valid position before it.
    return {std::max<Index>(countWindowsBefore(getOrdinal(positions.begin)) - 1, 0),
            std::max<Index>(countWindowsBefore(getOrdinal(positions.end)), 1)};
}

Index NoiseWindows::getSampledPosition(Index window, double fraction) const {
    const Range ordinals = getSampledOrdinals(window);
    return getPosition(ordinals.begin + static_cast<Index>(fraction * ordinals.size()));
}

bool NoiseWindows::appendSampledRanges(Index window, Range positions, std::vector<SampledRange>& ranges) const {
    const Range allOrdinals = getSampledOrdinals(window);
    const Range ordinals = allOrdinals.intersection({getOrdinal(positions.begin), getOrdinal(positions.end)});
    if (ordinals.empty()) return false;
    for (Index range = findRange(ordinals.begin); m_counts[range] < ordinals.end; ++range) {
        const Index shift = m_ranges[range].begin - m_counts[range];
        ranges.push_back({ordinals.movedBy(shift).intersection(m_ranges[range]), allOrdinals.begin + shift, window});
    }
    return ordinals == allOrdinals;
}

}  // namespace laglens
