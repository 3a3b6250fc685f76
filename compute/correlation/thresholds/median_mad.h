#pragma once

#include <optional>

#include "compute/core/bins.h"

namespace laglens {

struct MedianMad {
    double median = 0;
    double mad = 0;  ///< median(|score - median|)
};

[[noreturn]] void throwScoreOverflow();

/// Estimates the median and MAD of streamed scores by iteratively narrowing the range of a histogram.
class HistogramMadEstimator {
public:
    /// Starts with the range of ±`magnitude`. A MAD below `negligible` counts as 0.
    HistogramMadEstimator(double magnitude, double negligible);

    /// Starts with a range that suffices unless the MAD is several times that of `guess`, or a small fraction of it.
    HistogramMadEstimator(const MedianMad& guess, double negligible);

    double low() const { return m_centre - m_halfWidth; }
    double high() const { return m_centre + m_halfWidth; }

    /// Takes a histogram from low() to high() and adjusts that range. Returns how many bins the MAD spanned, which is
    /// the reciprocal of its relative error: 0 if it lay outside the range, infinity if it cannot be refined further.
    double update(const Histogram& histogram);

    /// None if there were no scores.
    const std::optional<MedianMad>& estimate() const { return m_estimate; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(m_centre, m_halfWidth, m_negligible, m_estimate);
    }

private:
    double m_centre = 0;
    double m_halfWidth;
    double m_negligible;
    std::optional<MedianMad> m_estimate;
};

}  // namespace laglens
