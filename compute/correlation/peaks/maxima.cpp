#include "compute/correlation/peaks/maxima.h"

#include <ranges>

#include "compute/correlation/peaks/radix_sort.h"

namespace laglens {

std::vector<Peak> suppressNonMaxima(const std::vector<Peak>& maxima, Index separation) {
    PeakPicker picker(Polarity::Both, Refine::None, separation);
    for (const Peak& maximum : maxima) picker.addMaximum(maximum);
    return picker.finish();
}

/// A maximum is dominant if it is the best within `separation`. One that is more than `separation` from both ends
/// always survives, and no suppression chain crosses it. The result between the first and the last such maximum is
/// therefore independent of the scores outside.
void pruneSuppressedMaxima(std::vector<Peak>& maxima, Range positions, Index separation) {
    const auto getMaximaIn = [&](Range range) {
        return std::span(std::ranges::lower_bound(maxima, range.begin, {}, &Peak::position),
                         std::ranges::lower_bound(maxima, range.end, {}, &Peak::position));
    };
    const auto isDominant = [&](const Peak& peak) {
        const std::span neighbours = getMaximaIn({peak.position - separation + 1, peak.position + separation});
        return Range{positions.begin + separation + 1, positions.end - separation - 1}.contains(peak.position) &&
               std::ranges::max_element(neighbours, {}, &Peak::statistic)->position == peak.position;
    };
    if (separation <= 1) return;
    std::vector<Peak> survivors = suppressNonMaxima(maxima, separation);
    radixSort(survivors, [](const Peak& peak) { return peak.position; });
    const auto first = std::ranges::find_if(survivors, isDominant);
    if (first == survivors.end()) return;
    const auto end = std::ranges::find_if(survivors | std::views::reverse, isDominant).base();
    const std::span before = getMaximaIn({kUnboundedRange.begin, first->position});
    const std::span after = getMaximaIn({end[-1].position + 1, kUnboundedRange.end});
    std::vector<Peak> remaining(before.begin(), before.end());
    remaining.insert(remaining.end(), first, end);
    remaining.insert(remaining.end(), after.begin(), after.end());
    maxima = std::move(remaining);
}

void appendMaxima(std::vector<Peak>& maxima, std::span<const Peak> later) {
    while (!maxima.empty() && !later.empty() && later.front().position <= maxima.back().position + 1) {
        if (later.front().statistic > maxima.back().statistic) {
            maxima.pop_back();
        } else {
            later = later.subspan(1);
        }
    }
    maxima.insert(maxima.end(), later.begin(), later.end());
}

}  // namespace laglens
