#include "compute/correlation/thresholds/median_mad.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "compute/core/error.h"

namespace laglens {
namespace {

/// Returns the midpoint of the interval within [from, to] on which the nondecreasing function `count` equals `target`.
template <class Count>
double findCrossing(Count count, double target, double from, double to) {
    const auto bisect = [&](bool inclusive) {
        double low = from;
        double high = to;
        for (int i = 0; i < 32; ++i) {
            const double middle = (low + high) / 2;
            const double value = count(middle);
            (value < target || (inclusive && value == target) ? low : high) = middle;
        }
        return low;
    };
    return (bisect(false) + bisect(true)) / 2;
}

}  // namespace

void throwScoreOverflow() {
    throw Error("the dot scores are beyond the range of 32-bit floats; scale the data, or use the Pearson score");
}

HistogramMadEstimator::HistogramMadEstimator(double magnitude, double negligible)
    : m_halfWidth(magnitude), m_negligible(negligible) {}

HistogramMadEstimator::HistogramMadEstimator(const MedianMad& guess, double negligible) : m_negligible(negligible) {
    // In round numbers, so that guesses from different back ends nearly always give histograms that add up.
    const double minHalfWidth = 1000 * std::max(negligible, std::abs(guess.median) * 1e-8);
    m_halfWidth = std::exp2(std::ceil(std::log2(std::max(2.5 * guess.mad, minHalfWidth))));
    m_centre = std::round(8 * guess.median / m_halfWidth) * m_halfWidth / 8;
}

double HistogramMadEstimator::update(const Histogram& histogram) {
    constexpr double kFinal = std::numeric_limits<double>::infinity();
    const auto binCount = static_cast<double>(histogram.counts.size());
    std::vector<Index> cumulative(histogram.counts.size() + 1, histogram.below);
    std::inclusive_scan(histogram.counts.begin(), histogram.counts.end(), cumulative.begin() + 1, std::plus(),
                        histogram.below);
    const double half = static_cast<double>(cumulative.back() + histogram.above) / 2;
    m_estimate.reset();
    if (half == 0) return kFinal;

    // From here on, values are in bins from the histogram's low end.
    const auto countBelow = [&](double at) {
        const auto bin = static_cast<Index>(std::clamp(at, 0.0, binCount - 1));
        return cumulative[bin] + histogram.counts[bin] * (at - bin);
    };
    const double median = findCrossing(countBelow, half, 0, binCount);
    const auto countWithin = [&](double radius) { return countBelow(median + radius) - countBelow(median - radius); };
    const double maxRadius = std::min(median, binCount - median);
    if (countWithin(maxRadius) <= half) {
        // With exactly half inside, the MAD lies midway to the next score, and a much wider range would be narrowed
        // again.
        m_halfWidth *= countWithin(maxRadius) == half ? 2 : 8;
        return 0;
    }
    const double mad = findCrossing(countWithin, half, 0, maxRadius);

    const double binWidth = (histogram.high - histogram.low) / binCount;
    m_estimate = {histogram.low + median * binWidth, mad * binWidth};
    // Scores are float32, so bins much narrower than the median's last digit add no information.
    const double minBinWidth = std::max(m_negligible, std::abs(m_estimate->median) * 1e-8);
    m_centre = m_estimate->median;
    m_halfWidth = std::max(1.5 * m_estimate->mad + 3 * binWidth, minBinWidth * binCount / 4);
    if (binWidth > minBinWidth) return mad;
    if (mad < 1) m_estimate->mad = 0;
    return kFinal;
}

}  // namespace laglens
